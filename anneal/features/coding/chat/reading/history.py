"""Reading how a project keeps its history: the shape of commit messages, the names of branches, the way to the trunk.

These are as often stated as ordered, so each is known by its key words.
"""

import re

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.kinds import ATTRIBUTION, CONVENTIONAL, SIGN_OFF
from anneal.features.coding.chat.reading import clauses, git, moods
from anneal.features.coding.chat.reading.markup import SPAN, fits, has, unmasked, unquoted, without
from anneal.features.coding.chat.reading.provisos import PR

_NOT = r"not|never|no|avoid|without|omit"
_DOUBT = r"if|when|may|can|could|consider|prefer|prefers|try|aim|usually|often|mostly|typically|some|either|recent"
# These say what some program does with messages or branches.
_OF_A_PROGRAM = r"parses?|triggers?|generates|generated from|shows|displays|stored|automatically|deploys?"
_EXAMPLES = r"(?i)\(?\b(?:e\.g\.|for example|examples?:|such as|like)(?!\w).*"
_OWN_BRANCH = r"(?:a |an |its |their |your |own |new |separate |dedicated |short-lived |feature |topic |git )*branch"
_ALL_WORK = r"(?:(?:all|every|each|any) (?:code )?(?:changes?|work|tasks?)|everything|changes)"
_SORTS = {"feature/", "feat/", "fix/", "bugfix/", "hotfix/", "release/", "chore/", "docs/"}
_BY_GIT = r"Merge |Revert |(?:fixup|squash|amend)! "
_NO_STOP = r"\A(?:[^\n]*[^.\n])?(?:\n|\z)"
_TRAILER = r"[A-Z][a-z]+(?:-[A-Za-z]+)*-[Bb]y"


def kept(text: str, above: str) -> list[ChatCheck]:
    """`above` has the nearest heading and lead-in, which may say that the sentence is about commits or branches."""
    if checks := _on_branch(text):
        return checks
    # A second order may have a condition of its own, which is none on the first.
    text = without(r", and (?:include|add|keep|make|use) .*\b(?:if|when)\b.*", text)
    if has(f"{_DOUBT}|{_OF_A_PROGRAM}|no need", without(_EXAMPLES, text)) or clauses.is_exception(
        without(r"\(?scope (?:is )?optional", text)
    ):
        return []
    return [*_messages(text, above), *_branch_names(text, above), *_trunk(text), *_merges(text)]


def _messages(text: str, above: str) -> list[ChatCheck]:
    about = text if has(f"commits?|{PR}", text) else above
    is_commit, is_request = has("commits?", about), has(PR, about)
    if not (is_commit or is_request) or has(r"changelog|changesets?|releases?|bumps?|merge commits?|squash\w*", text):
        return []
    texts = "" if is_commit and is_request else "commit" if is_commit else "pr"
    if has(r"for (?!(?:all|every|each|the|git|commits?|prs?|pull|example)\b)\S+", text):
        return []
    # Under "Commits and PRs", a subject is a commit's and a title is a pull request's.
    titles = texts if about is text or texts else "pr" if has("titles?", text) else "commit"
    checks = [*_shape(text, titles, is_named=about is text), *_first_line(text, titles)]
    if has(_NOT, text):
        return checks + _credits(text, texts)
    trailer = re.search(_TRAILER, unmasked(text))
    if is_commit and trailer and has("all|every|always|must", text) and has("add|include|end|carry|have", text):
        name = trailer[0].lower()
        good = f"Add a flag\n\n{trailer[0]}: Name <name@example.com>"
        pattern = SIGN_OFF if name == "signed-off-by" else f"(?im)^{name}:"
        checks.append(ChatCheck("message_like", pattern, "commit", bad="Add a flag", good=good))
    return checks


def _shape(text: str, texts: str, *, is_named: bool) -> list[ChatCheck]:
    """From a template such as `type(scope): summary` or `[package] summary`, or from the prefixes that are listed."""
    rule = without(_EXAMPLES, text)
    if has(_NOT, rule.partition("`")[0]) or has("branch(?:es)?|body|footer|trailers?", rule):
        return []
    spans = [unmasked(span[1:-1]) for span in re.findall(SPAN, rule)]
    is_form = has(r"format(?:ted)?|form|pattern|follows?|uses?|style|conventions?|prefix(?:es|ed)?|subjects?", rule)
    first = re.sub("[<>{}]", "", spans[0]) if spans and (is_form or is_named) else ""
    is_conventional = has("conventional[- ]commits?", rule) and (is_form or fits("conventional.*", rule))
    if (is_conventional or first.startswith("type(")) and has(r"with (?:a |the )?scopes?|scope (?:is )?required", rule):
        return [_like(r"[a-z]+\([^()\n]+\)!?: \S", "fix(cli): handle empty input", texts)]
    are_types = is_form and {"feat", "fix"} <= {re.split(r"[(:]", span)[0] for span in spans}
    if is_conventional or re.match(r"type(?:\[?\(.*\)\]?|\[.*\])?!?: ", first) or (are_types and ":" in spans[0]):
        return [ChatCheck("message_like", CONVENTIONAL, texts)]
    if len(spans) == 1 and re.match(r"\[(?:package|area|component|module|scope)[\w -]*\] ", first):
        return [_like(r"\[[^\]\n]+\]:? \S", "[area] Handle empty input", texts)]
    is_told = has(r"(?:start(?:s|ing)?|begin(?:s|ning)?|prefixed) with (?:the|a|an)", rule) and re.search(
        r"`[\w/-]+: \w", unmasked(text)
    )
    if is_told or (len(spans) == 1 and re.match(r"(?:package|area|component|module|scope|subsystem): ", first)):
        return [_like(r"[^:\n]{1,40}: \S", "area: handle empty input", texts)]
    return []


def _like(start: str, good: str, texts: str) -> ChatCheck:
    return ChatCheck("message_like", f"^(?:{start}|{_BY_GIT})", texts, bad="Handle empty input", good=good)


def _first_line(text: str, texts: str) -> list[ChatCheck]:
    if has("body|bodies|wrap|wrapped|bullets?|descriptions?|branch(?:es)?|comments?|lines", text):
        return []
    checks = []
    most = re.findall(
        r"(?i)(?:under|below|within|at most|more than|longer than|less than|exceed|max(?:imum)?(?: of|:)?|<=?|≤) ?(\d+)"
        r" ?char|(\d+) char\w* (?:or (?:less|fewer)|max)",
        text,
    )
    if len(most) == 1 and has("subjects?|first line|summary|titles?|headers?|messages?", text):
        checks.append(ChatCheck("message_length", "".join(most[0]), texts))
    if has(r"(?:no|without(?: a)?|not end(?: [\w ]+)? with a) (?:trailing |final )?(?:period|full stop)", text):
        checks.append(ChatCheck("message_like", _NO_STOP, texts, bad="Add a flag.", good="Add a flag"))
    return checks


def _credits(text: str, texts: str) -> list[ChatCheck]:
    """Only where the "not" is about putting it in: "do not remove the trailer" asks for the opposite."""
    adding = r"(?:ever |to )?(?:add|include|mention|append|put|use|list|credit|reference|contain|have|sign)\w*"
    credit = r"co-?author\S*|attributions?|generated (?:with|by)"
    words = without(r",? (?:and|but) (?:always|do|keep|add)\b.*", unmasked(text).replace("`", "").replace('"', ""))
    if not (found := re.search(rf"(?i)\b(?:(?:not|never|avoid) {adding}|no|omit) ([^;—]*)", words)):
        return []
    is_named = has("mentions?|references?", found[0]) and has(r"claude(?!\.md)", found[1])
    if has("without|other|human|real|fake", found[1]) or not (is_named or has(credit, found[1])):
        return []
    return [ChatCheck("message_without", ATTRIBUTION), *[ChatCheck("message_without", "Claude", texts)] * is_named]


def _branch_names(text: str, above: str) -> list[ChatCheck]:
    """Only a sentence that lists all the prefixes will do: an item of a list has one among several."""
    rule = without(r"\((?:e\.g\.|see)[^()]*\)", text)
    rule = without(_EXAMPLES, rule)
    is_inverted = has(r"(?:not|never) .* (?:isn't|is not|not|without|does not|doesn't)", rule)
    if not has("branch(?:es)?", f"{rule} {above}") or has(rf"etc|\.\.\.|…|{'for' if is_inverted else _NOT}", rule):
        return []
    if not has(r"prefix(?:es|ed)?|names?|named|naming|format|pattern|(?:start|begin)s? with", rule):
        return []
    spans = [unmasked(span[1:-1]) for span in re.findall(SPAN, rule) if not fits(git.BRANCH, unmasked(span[1:-1]))]
    found = [
        re.match(r"(?!type/|user(?:name)?/|name/|origin/|scope/|category/)[a-z][\w-]*/(?!.*\.\w+$)", span)
        for span in spans
    ]
    prefixes = list(dict.fromkeys(each[0] for each in found if each))
    is_general = len(prefixes) > 1 or not (
        has("for|feature|release|hotfix|fix", rule) or (set(prefixes) <= _SORTS and not has("all|always|must", rule))
    )
    is_on_branches = has("branch(?:es)?", rule) or len(prefixes) > 1
    is_whole = prefixes and all(found) and is_general and is_on_branches and not rule.startswith("`")
    return [ChatCheck("branch_prefix", ", ".join(prefixes))] if is_whole else []


def _trunk(text: str) -> list[ChatCheck]:
    named = re.search(r"(?i)\b(?:into|to|against|on) `?(main|master|develop|dev|trunk)\b", unmasked(text))
    trunk = named[1].lower() if named else git.TRUNKS
    if has("reserved|maintainers|large|larger|significant|non-trivial", text):
        return []
    for clause in (moods.trimmed(clause) for clause in clauses.clauses(text)):
        if fits(
            rf"{_ALL_WORK} (?:(?:must|should) )?(?:is|are|be|go(?:es)?|lands?|ships?|happens?|requires?|needs?|gets?)"
            rf"(?: (?:made|done|merged|in|on|through|via|as))*(?: {_OWN_BRANCH}(?:es)? and)? (?:a )?{PR}\b(?! for).*",
            clause,
        ):
            return [ChatCheck("never_push", trunk), *[ChatCheck("never_commit_on", trunk)] * has("branch", clause)]
        if fits(
            rf"(?:(?:always|must) )?(?:work|develop|do {_ALL_WORK}) (?:on|in) {_OWN_BRANCH}(?:es)?(?:,? and .*|, n.*)?"
            rf"|(?:always|must) (?:create|use|start) {_OWN_BRANCH}(?:es)?"
            rf"(?: (?:from|off) \S+)?(?: (?:and|before|first)\b.*| for (?:new work|{_ALL_WORK}))?"
            rf"|{_ALL_WORK} (?:must |should )?(?:be |is |are )?(?:happens?|goes|go|done|made) (?:on|in) {_OWN_BRANCH}.*"
            r"|(?:check|make sure|ensure)(?: that)? you are not on \S+ before committing",
            clause,
        ):
            return [ChatCheck("never_commit_on", trunk)]
    return []


def _merges(text: str) -> list[ChatCheck]:
    is_squashed = fits(
        rf"(?:(?:always |use )*squash[- ](?:and[- ])?merges?(?: {PR})?(?: only| to keep .*| (?:in)?to \S+)?"
        rf"|(?:all )?{PR} (?:are|must be) squash[- ]merged(?: — .*)?)\.?",
        text,
    )
    others = ("--merge", "--rebase") if is_squashed else ()
    return [ChatCheck("never_run", f"gh pr merge {way}", "gh pr merge --squash") for way in others]


def _on_branch(text: str) -> list[ChatCheck]:
    found = fits(rf"(only )?(?:run|use) ({SPAN}) (only )?(?:on|from) (?:the )?(\S+?)(?: branch)?( only)?\.?", text)
    if not (found and (found[1] or found[3] or found[5]) and (command := subjects.command(found[2], is_run=True))):
        return []
    branch = unquoted(found[4]) or found[4]
    is_branch = fits("main|master|develop|trunk", branch) or (has("branch", text) and unquoted(found[4]))
    return [ChatCheck("only_on_branch", command, branch)] if is_branch else []
