"""Reading the rules that say how things are done: the package manager, commit messages, branches, sizes, files."""

import re
from collections.abc import Callable

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.kinds import CONVENTIONAL, SIGN_OFF
from anneal.features.coding.chat.reading import bans, git
from anneal.features.coding.chat.reading.markup import SPAN, fits, has, plain, unquoted, without
from anneal.features.coding.chat.reading.provisos import PR, Provisos, peeled

_MUST = r"(?:must |should |have to |need to )(?:always )?"
_TEXTS = (
    rf"(?:(?:all|every|each|the|your|git|and|or|commits?|{PR}|messages?|names?|titles?|subjects?|lines?|first"
    r"|summary|headers?),? ?)+"
)
_STYLE = (
    r"(?:the )?(?:conventional|semantic)[- ]commits?(?: (?:messages?|format|style|spec\w*|convention|standard"
    r"|prefixes))*"
)
_AT_MOST = (
    r"(?:under|below|within|to|at most|no (?:more|longer) than|(?:less|fewer|shorter) than|max(?:imum)?(?: of)?|<=?|≤)"
)
_FILES = r"(?:(?:all|a|any|each|every|source|code|individual) )*(?:files?|modules?)(?: size| length)?"
_CHARACTERS = r"(?:char(?:acter)?s?|columns|cols)"
_OF_BRANCHES = {"never_push": "push", "never_force_push": "force-push", "never_commit_on": "commit"}
_PERMITS = {
    **dict.fromkeys(("never_run", "protect", "generated", "never_code", "never_comment", "never_use"), ""),
    **_OF_BRANCHES,
    "never_read": "read",
    "never_create": "create",
    "never_commit": "commit",
    "never_dependency": "add",
    "never_skip_tests": "skip",
    "keep_tests": "delete",
}
_RAISE = f"raise|{plain('`raise`')}"
_RUNNER = r"(?:uv|poetry|pdm|pipenv|hatch|pixi) run|bundle exec"


def _texts(words: str) -> str:
    commit, request = has("commits?", words), has(PR, words)
    return "" if commit and request else "pr" if request else "commit"


def _manager(name: str) -> list[ChatCheck]:
    name = (unquoted(name) or name).lower()
    return [ChatCheck("only_manager", name)] if fits(subjects.MANAGERS, name) and name not in ("pip", "conda") else []


def _through(commands: str, runner: str) -> list[ChatCheck]:
    if not fits(_RUNNER, runner := without(r" (?:<.*>|\.\.\.)$", unquoted(runner) or runner)):
        return []
    names = subjects.each(without(r"^(?:all |any )| (?:commands|scripts|tools|code)$", commands), subjects.command)
    return [ChatCheck("only_through", name, runner) for name in names]


def _option(option: str, commands: str) -> list[ChatCheck]:
    is_option = re.fullmatch(r"--?[a-zA-Z][\w-]*", option := unquoted(option) or option)
    return [ChatCheck("always_pass", name, option) for name in subjects.each(commands, subjects.command) if is_option]


def _prefixes(listed: str) -> list[ChatCheck]:
    found = subjects.each(
        listed, lambda name: (m := re.fullmatch(r"([\w-]+/)(?:[<{*].*)?", unquoted(name) or name)) and m[1]
    )
    return [ChatCheck("branch_prefix", ", ".join(found))] if found else []


def _changelog(name: str) -> list[ChatCheck]:
    path = "CHANGELOG*" if fits("(?:the )?changelog", name) else subjects.path(name)
    return [ChatCheck("change_with", path)] if path and fits(r".*(?:change|news|history).*", path) else []


def _paths(kind: str) -> Callable[[str], list[ChatCheck]]:
    return lambda listed: [ChatCheck(kind, path) for path in subjects.each(listed, subjects.path)]


def _permit(act: str) -> list[ChatCheck]:
    """What a ban in the same words would refuse."""
    found = []
    for check in bans.banned(without(" now$", act), Provisos()):
        if check.kind in _PERMITS:
            names = check.subject.split(", ") if check.kind in _OF_BRANCHES else [check.subject]
            found += [ChatCheck("permit", name, _PERMITS[check.kind]) for name in names]
    return found


def _raises(name: str) -> list[ChatCheck]:
    name = unquoted(name) or name
    return [ChatCheck("only_raise", name)] if re.fullmatch(r"[\w.]*(?:Error|Exception)", name) else []


def _size(kind: str) -> Callable[[str], list[ChatCheck]]:
    return lambda figure: [ChatCheck(kind, figure)]


def _length(texts: str, figure: str) -> list[ChatCheck]:
    return [ChatCheck("message_length", figure, _texts(texts))] if has(f"commits?|subjects?|{PR}", texts) else []


_FORMS: list[tuple[str, Callable[..., list[ChatCheck]]]] = [
    (
        rf"(?:open|create|mark) (?:all |your |new )*{PR} (?:as (?:a )?drafts?|in draft mode)|"
        rf"(?:open|create) draft {PR}",
        lambda: [ChatCheck("always_pass", "gh pr create", "--draft")],
    ),
    (r"(?:only )?use (?:only )?(\S+)|(\S+) (?:only|exclusively)", _manager),
    (r"(?:run|execute|invoke|prefix) (.+) (?:with|through|via|using) (\S+|\w+ run)", _through),
    (
        r"use (\S+|\w+ run) (?:for|to (?:run|execute)|when running) (.+)",
        lambda runner, commands: _through(commands, runner),
    ),
    (
        rf"(?:(?:use|follow|write|adhere to) {_STYLE}(?: (?:for|in) ({_TEXTS}))?"
        rf"|({_TEXTS}) (?:{_MUST})?(?:follows?|uses?|adheres? to|conforms? to|be in) {_STYLE}"
        rf"|(?:write|format) ({_TEXTS}) (?:in|using|as|following|with) {_STYLE}|{_STYLE} (?:are |is )?"
        r"(?:required|only|enforced))",
        lambda texts="": [ChatCheck("message_like", CONVENTIONAL, _texts(texts))],
    ),
    (
        rf"sign[- ]off (?:on )?(?:all |every |your )?commits?|(?:all |every )?commits? {_MUST}"
        r"(?:be signed[- ]off|(?:have|include|carry) a (?:dco )?sign-?off)",
        lambda: [ChatCheck("message_like", SIGN_OFF, "commit")],
    ),
    (rf"(?:keep |limit )?({_TEXTS}) (?:{_MUST}(?:be|stay) )?{_AT_MOST} ?(\d+) {_CHARACTERS}", _length),
    (
        rf"(?:keep |limit )?(?:all )?lines?(?: length| width)? (?:{_MUST}(?:be|stay) )?{_AT_MOST} ?(\d+)"
        rf"(?: {_CHARACTERS})?",
        _size("max_width"),
    ),
    (
        rf"max(?:imum)? line (?:length|width)(?: is| of|:)? (\d+)(?: {_CHARACTERS})?|line (?:length|width)"
        rf"(?: limit)?:? (\d+) {_CHARACTERS} max(?:imum)?"
        rf"|max(?:imum)? (\d+) {_CHARACTERS} per line|lines {_MUST}not exceed (\d+) {_CHARACTERS}",
        _size("max_width"),
    ),
    (
        rf"(?:keep |limit )?{_FILES} (?:{_MUST}(?:be|stay) (?:kept )?)?{_AT_MOST} ?(\d+) (?:lines(?: of code)?|loc)"
        rf"|max(?:imum)? (\d+) lines per file|max(?:imum)? file (?:size|length)(?: is| of|:)? (\d+) lines"
        rf"|(?:no {_FILES} (?:should |may |must )?|{_FILES} {_MUST}(?:not|never) |(?:never|do not) "
        rf"(?:create|write) {_FILES} )"
        r"(?:exceeds?|over|(?:be )?longer than) (\d+) lines(?: of code)?",
        _size("max_lines"),
    ),
    (
        r"(?:work|develop|commit) (?:on|in) (?:a )?(?:new |separate |dedicated )?(?:feature |topic )?branch"
        rf"(?:es)?(?: and through a {PR})?"
        r"|(?:create|use) (?:a )?(?:new |feature |separate )+branch(?:es)? (?:for (?:all|every|each|any) \w+"
        r"|before (?:making (?:any )?changes|starting(?: any)? work|committing))",
        lambda: [ChatCheck("never_commit_on", git.TRUNKS)],
    ),
    (rf"(?:all |every )changes? {_MUST}go through (?:a )?{PR}", lambda: [ChatCheck("never_push", git.TRUNKS)]),
    (
        rf"(?:branch(?:es| names?) {_MUST}(?:start|begin|be prefixed)|prefix (?:all )?branch(?:es| names)) with (.+)",
        _prefixes,
    ),
    (r"(?:update|add an entry to) (.+?) (?:for|with|on|after) (?:every|each|all|any) (?:code )?changes?", _changelog),
    (
        rf"there {_MUST}be an? (.+)|(?:make sure (?=.* exists$)|(?=.* (?:must|should) exist$))(.+?) "
        r"(?:must exist|should exist|exists)",
        _paths("must_exist"),
    ),
    (
        rf"(?:(?:every|each|all) (?:{_RAISE}|exceptions?|errors?)(?: statements?)? (?:must |should )?"
        r"(?:uses?|be|is|are|inherits? from"
        r"|derives? from|extends?)|raise only|only raise) (?:an? )?(?:subclass(?:es)? of )?(\S+)"
        r"(?: (?:or its )?subclass(?:es)?)?",
        _raises,
    ),
    (
        r"(?:(?:can|may)(?: now)?|it's (?:ok|okay|fine) to|feel free to) (.+)",
        _permit,
    ),
    (r"(.+) is (?:fine|ok|okay|allowed)(?: now)?", lambda name: _permit(name) or _permit(f"edit {name}")),
]
# Without "always" or "must", these may be no more than tips.
_IF_FIRM: list[tuple[str, Callable[..., list[ChatCheck]]]] = [
    (r"(?:use|pass|add|include) (?:the )?(\S+)(?: flag| option)? (?:with|to|for|when running) (.+)", _option),
    (rf"run ({SPAN}) with (?:the )?(\S+)(?: flag| option)?", lambda command, option: _option(option, command)),
    (r"raise (?:an? )?(?:subclass(?:es)? of )?(\S+)", _raises),
]


def agreed(clause: str, given: Provisos, *, is_firm: bool) -> list[ChatCheck]:
    """`is_firm` says that the clause began with "always" or "must"."""
    while True:
        if checks := _tidied(clause, given, is_firm):
            return checks
        is_whole = not (given.consent or given.outside or given.after) and set(given.places) <= {"", "commit", "python"}
        for form, read in [*_FORMS, *_IF_FIRM * is_firm] if is_whole else ():
            if (found := fits(form, clause)) and (checks := read(*filter(None, found.groups()))):
                return checks
        if not (shorter := peeled(clause, given)):
            return []
        clause, given = shorter


def named(clause: str) -> list[ChatCheck]:
    """A convention that is known by its name, in whatever words it is asked for."""
    prose = re.sub(SPAN, "", clause)
    if has(
        r"if|when|unless|except|not|no|never|avoid|prefer|consider|may|can|optional|recommended|see|loosely"
        r"|for (?!all|every|commit|pr)\w+",
        prose,
    ):
        return []
    is_asked = has(r"use|uses|using|follows?|following|write|must|adhere|sign|required", prose) or fits(
        _STYLE, prose.strip()
    )
    is_asked = is_asked or fits(r"conventional[- ]commits? (?:style|format) \w+", prose.strip())
    if is_asked and has(r"conventional[- ]commits?(?:-\w+)?", prose):
        return [
            ChatCheck(
                "message_like",
                CONVENTIONAL,
                _texts(without(r"conventional[- ]commits?", prose).replace("messages", "commits")),
            )
        ]
    if is_asked and has(r"dco|dco-signed|signed-off-by", prose) and has("commits?", prose):
        return [ChatCheck("message_like", SIGN_OFF, "commit")]
    return []


def _tidied(clause: str, given: Provisos, is_firm: bool) -> list[ChatCheck]:
    """With no moment, "delete `dist/`" may be one step of a recipe."""
    found = fits(r"(?:delete|remove|clean(?: up| out)?|clear(?: out)?|get rid of) (.+)", clause)
    is_litter = found and (given.moments or is_firm or fits(r".* files", found[1]))
    return bans.banned(f"leave {found[1]}", given) if found and is_litter else []
