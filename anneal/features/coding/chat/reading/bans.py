"""Reading what a clause forbids: its acts, each a verb with an object, and then its provisos."""

import re
from dataclasses import replace

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.kinds import ANY, EMOJI
from anneal.features.coding.chat.reading import code, files, git
from anneal.features.coding.chat.reading.markup import SPAN, fits, has, unquoted
from anneal.features.coding.chat.reading.occasions import paths_in
from anneal.features.coding.chat.reading.provisos import FINISH, MESSAGES, UNSEEN, Provisos, peeled

REST = ChatCheck("hint", "")
"""Stands for a part of the clause that no check covers."""

_REGULAR = (
    *("push", "amend", "rebase", "stash", "merge", "open", "make", "install", "disable", "bypass"),
    *("import", "catch", "call", "say", "pass", "work", "publish"),
)
_VERBS = {
    "hand-edit": r"hand[- ](?:edit|modify|write)(?:ing)?",
    "force-push": r"force[- ]?push(?:ing)?",
    "use": r"us(?:e|ing)(?: of)?|do(?= git|$)|cast(?:ing)? to",
    "run": r"run(?:ning)?|execut(?:e|ing)|invok(?:e|ing)|start(?:ing)?",
    "edit": r"(?:touch|edit|modify|alter|chang|overwrit|updat)(?:e|ing)?|writ(?:e|ing) (?:to|into|in)|mess(?:ing)? with"
    r"|(?:mak(?:e|ing) )?(?:any )?(?:changes|edits)(?: to| in)?",
    "commit": r"commit(?:ting)?|check(?:ing)? in|stag(?:e|ing)",
    "add": (
        r"(?:add|introduc|reintroduc|includ|writ|insert|append|putt?|pull(?=(?:ing)? in))(?:e|ing)?"
        r"(?: in(?= new| a))?"
    ),
    "delete": r"(?:delet|remov)(?:e|ing)",
    "read": r"(?:read|access)(?:ing)?",
    "create": r"(?:creat|generat)(?:e|ing)",
    "leave": r"leav(?:e|ing)(?: behind)?",
    "hardcode": r"hard[- ]?cod(?:e|ing)",
    "mention": r"(?:mention|referenc|credit)(?:e|ing)?",
    "skip": r"skip(?:ping)?",
    "tag": r"tag(?:ging)?",
    **{verb: rf"{verb.removesuffix('e')}(?:e|ing)?" for verb in _REGULAR},
    "other": (
        r"(?:weaken|comment(?:ing)? out|ignor|rewrit|expos|log(?= |$)|print(?! statements| calls| debug)|shar"
        r"|deploy|renam|mov|upgrad|reset|suppress|stor|squash|revert|loosen)(?:e|ing)?"
    ),
}
_EXAMPLES = r"(.+?),? (?:like|such as|e\.g\.,?|including|namely) (.+)"
_SORTS = (
    r"(?:[\w/'-]+ ){0,4}(?:commands?|operations|servers?|tools?|managers?|flags?|files?|director(?:y|ies)"
    r"|folders?|code|output"
    r"|artifacts|secrets|credentials|lock ?files?|statements|comments|suppressions?|hatches|librar(?:y|ies)"
    r"|keys|data|logging|migrations|types)"
)
_CODE = ("never_code", "never_comment", "never_use", "never_construct")
_SHORTCUTS = ("never_skip_tests", "keep_tests", "never_comment", "never_construct", "never_code")
_SCRIPT_RUNNERS = ("npm run", "pnpm", "yarn", "bun")
_PUBLISHING = (
    *(f"{tool} publish" for tool in ("npm", "pnpm", "yarn", "bun", "cargo", "uv", "poetry")),
    *("twine upload", "gem push", "mix hex.publish", "gh release create"),
)
_WRAPPED = r"python[\d.]*|pytest|ruff|mypy|pyright|black|alembic"


def banned(clause: str, given: Provisos) -> list[ChatCheck]:
    """Empty unless each word of the clause is accounted for, or can be left out with no harm."""
    if (staged := fits(rf"({SPAN}) (.+)", clause)) and unquoted(staged[1]) == "git add" and subjects.path(staged[2]):
        clause = f"commit {staged[2]}"
    while adverb := fits(
        r"(manually|directly|automatically|auto|automatic|proactively|ever|blindly|silently|just)[ -](.+)", clause
    ):
        is_manual, is_unasked = fits("manually|directly", adverb[1]), fits("auto.*|proactively", adverb[1])
        if fits("blindly|silently|just", adverb[1]):
            return []
        given = replace(given, by_hand=given.by_hand or bool(is_manual), consent=given.consent or bool(is_unasked))
        clause = adverb[2]
    while True:
        checks = [check for found in _acts(clause, given) for check in _under(found, given)]
        if any(check != REST for check in checks):
            return checks
        if not (shorter := peeled(clause, given)):
            return []
        clause, given = shorter


def verb_of(phrase: str) -> tuple[str, str]:
    """The verb that the phrase begins with, in its plain form, and the object."""
    for verb, spellings in _VERBS.items():
        if (found := fits(rf"(?:{spellings})(?: (.*))?", phrase)) and not fits(
            r"(?:commit|push) messages?.*|make \w+", phrase
        ):
            return verb, found[1] or ""
    return "", phrase


def _acts(clause: str, given: Provisos) -> list[ChatCheck]:
    if found := fits(_EXAMPLES, clause):
        return _with_examples(found[1], found[2], given)
    verb, thing = verb_of(clause)
    if checks := _act(verb or "use", thing, given):
        return checks if thing or verb != "commit" or given.consent else []  # "Do not commit" may mean a file above.
    acts = [verb_of(member) for member in subjects.members(clause)]
    if len(acts) < 2:
        return []
    if not acts[0][1] and (first := next((at for at, act in enumerate(acts) if act[1]), None)) is not None:
        return _with_shared_object(acts[:first], acts[first:], given)
    return _each(acts, given)


def _each(acts: list[tuple[str, str]], given: Provisos) -> list[ChatCheck]:
    checks, verb, is_in_place = [], "use", False
    for at, (own_verb, thing) in enumerate(acts):
        verb = own_verb or verb
        later = [other for its_verb, other in acts[at + 1 :] if not its_verb]
        found = [] if verb == "run" and subjects.is_adjective(thing, later) else _act(verb, thing, given)
        # "in `a`, `b` or `c`" and "to main or master" go on past their first member.
        is_in_place = has("to|on", thing) if own_verb else is_in_place
        if not found and (not subjects.is_plain(thing) or is_in_place):
            return []
        checks += found or [REST]
    return checks


def _with_shared_object(bare: list[tuple[str, str]], rest: list[tuple[str, str]], given: Provisos) -> list[ChatCheck]:
    """As in "skip or delete tests". But in "commit, push or open a PR" the first verbs stand alone."""
    end = next((at for at, act in enumerate(rest) if at and act[0]), len(rest))
    if not rest[0][0]:
        is_apart = [verb for verb, _ in bare] == ["force-push"] and not has(f"branch\\w*|{git.BRANCH}", rest[0][1])
        return _each([*bare, *rest], given) if is_apart else []
    things = " or ".join(thing for _, thing in rest[:end])
    checks = []
    for verb, _ in [*bare, rest[0]]:
        found = _act(verb, things, given) or _each([(verb, thing) for _, thing in rest[:end]], given)
        if all(check == REST for check in found) and not has(f"branch\\w*|{git.BRANCH}|{subjects.NARROWING}", things):
            is_alone = verb == "force-push" or any(check.kind == "never_run" for check in git.banned(*rest[0]))
            found = git.banned(verb, "") if is_alone and (verb, "") in bare else []
        checks += found or [REST]
    later = _each(rest[end:], given)
    return [*checks, *later] if later or end == len(rest) else []


def _with_examples(sort: str, examples: str, given: Provisos) -> list[ChatCheck]:
    """Examples of a sort of command or file are banned with it. Those of anything else only show what is meant."""
    verb, thing = verb_of(sort)
    if has(subjects.NARROWING, examples):
        return []
    named = _acts(sort, given)
    if (named and REST not in named and not fits(r".*(?:secrets|credentials|migrations|files?)", sort)) or has(
        subjects.NARROWING, thing
    ):
        return named
    if not fits(_SORTS, "".join(subjects.members(thing)[-1:])):
        return named
    quality = re.search(r"(?i)\b(?:existing|applied|generated) ", thing) if verb == "edit" else None
    shown = _each([(verb, (quality[0] if quality else "") + member) for member in subjects.members(examples)], given)
    is_all = thing.lower() in ("files", "commands")
    return [*named, *shown, *[REST] * (not is_all)]


def _act(verb: str, thing: str, given: Provisos) -> list[ChatCheck]:
    if any(place in MESSAGES for place in given.places) and verb in ("use", "add", "mention", "say"):
        words = unquoted(thing) or (thing if fits("claude(?: code)?|anthropic", thing) else None)
        if words and not git.banned(verb, thing) and not code.banned("use", thing):
            return [ChatCheck("message_without", words)]
    if verb in ("use", "run", "call") and not has("to|on", thing):
        if verb == "run" and (script := subjects.script(thing)):
            return [ChatCheck("never_run", f"{runner} {script}") for runner in _SCRIPT_RUNNERS]
        if command := subjects.command(thing, is_run=verb == "run"):
            # "Bare `tsc`" leaves `tsc --noEmit` or `npx tsc` alone, and only an alternative would tell which.
            is_bare = fits("(?:bare|plain) .*", thing) and not given.instead and not command.startswith("pip")
            return [REST] if is_bare else [ChatCheck("never_run", command, given.instead)]
        if verb == "run" and fits(r"(?:the |a )?dev(?:elopment)? servers?", thing):
            return [*(ChatCheck("never_run", f"{tool} dev") for tool in _SCRIPT_RUNNERS), REST]
    if verb == "delete" and given.consent and fits(r"(?:an?y? )?(?:files?|folders?|director(?:y|ies))", thing):
        return [ChatCheck("never_run", "rm"), REST]
    if verb == "publish" and given.consent and fits(r"(?:(?:an?y? |the )?(?:packages?|releases?|crates?))?", thing):
        return [*(ChatCheck("never_run", command) for command in _PUBLISHING), REST]
    if verb == "tag" and given.consent and fits(r"(?:(?:an?y? )?releases?)?", thing):
        return git.banned("create", "tags")
    if verb == "make" and not has("commits?", thing):
        return []
    if verb == "edit" and given.consent and fits(r"\w+ (?:definitions|schemas?)", thing):
        return [ChatCheck("protect", path) for path in paths_in(thing)[0]]
    return git.banned(verb, thing) or files.banned(verb, thing) or code.banned(verb, thing)


def _under(check: ChatCheck, given: Provisos) -> list[ChatCheck]:
    """The check as the provisos narrow it, or `REST` where its kind cannot honour them."""
    kind = check.kind
    if check == REST or given.after or (given.moments and kind != "leave_no" and kind not in (*_CODE, "never_call")):
        return [REST]
    if given.moments and kind == "leave_no" and FINISH not in given.moments:
        return [replace(check, kind="never_commit")]
    if given.excuse and kind not in _SHORTCUTS and "--no-verify" not in check.subject:
        return [REST]
    if given.by_hand:
        if kind in ("never_dependency", "never_use", "never_create", "never_read") or (
            kind == "never_code" and not fits(r"console\..*", check.subject)
        ):
            return [REST]  # Something else in the project does it.
        if kind == "never_run" and not check.other and fits(_WRAPPED, check.subject):
            return [REST]  # `uv run python` is meant to pass, or is it `poetry run python`?
        check = replace(check, kind="generated") if kind == "protect" and not given.consent else check
    checks = _placed(check, given) if given.places or given.outside else [check]
    return [asked for each in checks for asked in _asked(each)] if given.consent else checks


def _placed(check: ChatCheck, given: Provisos) -> list[ChatCheck]:
    texts = [place for place in given.places if place in MESSAGES]
    places = [place for place in given.places if place not in (*MESSAGES, UNSEEN)]
    rest = [REST] * (UNSEEN in given.places)
    if check.kind == "message_without" or (check.subject == EMOJI and texts):
        said = (
            [ChatCheck("message_without", check.subject, texts[0] if len(set(texts)) == 1 else "")] if texts else [REST]
        )
        in_code = _placed(check, replace(given, places=tuple(places))) if places and check.subject == EMOJI else []
        return [REST] if given.outside else [*said, *in_code, *rest]
    if given.outside and not given.places:
        if check.kind == "never_run" and check.subject.split()[0] in ("rm", "chmod", "chown", "mv"):
            return [ChatCheck("only_on", check.subject, ", ".join(given.outside))]
        if check.kind in ("never_commit", "never_read", "never_create") and "." not in given.outside:
            return [replace(check, other=", ".join(given.outside))]
    if "." in given.outside or (given.places and not places and texts != ["commit"]):
        return [REST]
    is_any_code = "" in places or {"tests", "!tests"} <= set(places)
    where = [*([] if is_any_code else places), *(f"!{place}" for place in given.outside)]
    if check.kind == "never_call" and where:
        check = ChatCheck("never_code", f"{check.subject}()")
    if check.kind in _CODE:
        return [replace(check, other=", ".join(where) or check.other), *rest]
    is_everywhere = not where and check.kind in ("never_call", "never_add", "never_catch")
    is_its_place = (check.kind, *where) in (
        ("never_skip_tests", "tests"),
        ("never_skip_tests",),
        ("never_catch", "python"),
    )
    is_committed = texts == ["commit"] and fits(r"git commit .*", check.subject)
    return [check] if is_everywhere or is_its_place or is_committed else [REST]


def _asked(check: ChatCheck) -> list[ChatCheck]:
    if check.kind in ("never_push", "never_force_push"):
        push = "git push" if check.kind == "never_push" else "git push --force"
        return [ChatCheck("ask_first", f"{push} {branch}") for branch in check.subject.split(", ")]
    if check.kind == "never_dependency" and check.subject == ANY:
        return [ChatCheck("ask_dependency", ANY)]
    kind = {"never_run": "ask_first", "protect": "ask_edit", "generated": "ask_edit"}.get(check.kind)
    return [ChatCheck(kind, check.subject) if kind else REST]
