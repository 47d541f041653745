"""Reading a demand to run or to read something, wherever its occasion stands: in the sentence, or in the line above.

Words that are not understood are passed over here, unless they are of a sort that softens or narrows a rule.
"""

import re
from dataclasses import replace

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.reading import clauses, duties, moods
from anneal.features.coding.chat.reading.bans import REST
from anneal.features.coding.chat.reading.markup import SPAN, fits, has, plain, unmasked, without
from anneal.features.coding.chat.reading.occasions import CHANGING, paths_in
from anneal.features.coding.chat.reading.provisos import Provisos, proviso

_DOUBT = (
    r"if|when|whenever|where|while|only|or|either|consider|may|might|can|could|try|prefer|never|not|avoid|skip|instead"
    r"|relevant|affected|applicable|appropriate|targeted|narrowest|smallest|touched|e\.g\.?|such as|like|example"
    r"|(?:hooks?|ci|husky|lefthook|workflows?|jobs?|actions|they|checks|tests) (?:also )?(?:run|execute)|is run|are run"
    r"|(?:one|any|some) of|match(?:es|ing)?|appl(?:y|ies) to|depending|needed|corresponding"
    r"|automatically|will|runs|ask|user|before|after|usually|typically|for(?! (?:all|every|each|any|errors)\b)"
)
_DEMAND = r"(?:re-?)?run|running|execute|pass(?:es)?|succeeds?|green|ensure|make sure|verify|validate|regenerate"
_SPANS = rf"(?:{SPAN}(?:,? (?:and |then |and then )?)?)+"
# A label such as "Frontend" would say when the command is due; these only say what it is.
_LABEL = r"(?:(?:run|the|all|unit|code|types?|(?:lint|test|format|build|check|type-?check)\w*+) ?)++"
_OCCASION = re.compile(r"(?i)\b(?:before|prior to|after|when|whenever|if|once|any ?time|at the end)\b")
_END = re.compile(r"(?i)[,;:()]|\.?$| — | (?=(?:and|to|so|always|you must|run|read|make sure|ensure)\b)")
_PURPOSE = r"(?i),? (?:to|so that|so|which|because) (?!`)[^`;—]*|\((?:the )?same as [^()`]*\)"
_READ = r"(?:(?:always|must|first) )*(?:read|re-read|load|consult|review)(?: and (?:follow|understand|apply))?"
_ANY_EDIT = (
    r"(?:(?:you|start|starting|begin|beginning|do|doing|make|making|write|writing|edit|editing|change|changing"
    r"|modifying|touching|implementing|coding|working|on|in|to|with|this|the|a|any|every|each|anything|else|code|work"
    r"|changes?|edits?|tasks?|files?|session|repo|repository|project|codebase|implementation|or|and)(?: |$))++"
)


def occasion_in(text: str) -> tuple[Provisos, str] | None:
    """The longest phrase that is a moment or a change of paths, and the text without it."""
    for start in _OCCASION.finditer(text):
        for end in reversed(list(_END.finditer(text, start.end()))):
            phrase = text[start.start() : end.start()]
            found = None if has(_DEMAND, phrase) else proviso(phrase, Provisos())
            if found and (found.moments or found.after):
                rest = f"{text[: start.start()]} {text[end.start() :]}"
                more, rest = occasion_in(rest) or (Provisos(), rest)
                both = replace(found, moments=(*found.moments, *more.moments), after=(*found.after, *more.after))
                return both, " ".join(rest.replace("( )", "").split()).strip(" ,:.")
    return None


def led_by(line: str) -> Provisos | None:
    """The occasion that a heading or a lead-in gives to the commands below it."""
    if not (found := occasion_in(line.rstrip(":"))) or _is_in_doubt(found[1]) or "`" in found[1]:
        return None
    is_open = not line.endswith(".") or has("these|following|below|them", line)
    return found[0] if is_open and (not found[1] or has(f"{_DEMAND}|checks?|checklist|gates?", found[1])) else None


def joined(text: str, line: str) -> str | None:
    """An item such as "`*.go` → `make lint`", as one sentence with the "If you change..." above it."""
    item = fits(r"(.+?)(?: — |: )(?:run )?(.+)", text)
    is_open = fits(rf"(?:if|when|whenever|after)(?: you)? (?:{CHANGING}|changes to)[\s.…:]*", line)
    return f"after changing {item[1]}, run {item[2]}" if item and is_open else None


def to_run(text: str, above: Provisos | None) -> list[ChatCheck]:
    if changed := fits(r"((?:any |all )?(?:changes?|edits?) (?:to|in|under) .+?) (?:requires?|needs?) (.+)", text):
        text = f"after {changed[1]}, run {changed[2]}"
    own = occasion_in(text)
    given, rest = own or (above, text)
    if not given or clauses.is_exception(rest) or has("if|when|once|only|otherwise", rest):
        return []
    if own and "; " in text:  # the occasion is that of its own clause
        checks = [check for part in text.split("; ") for check in to_run(part, None)]
        return [*checks, REST] if checks else []
    # An explanation may follow the command, but what it says is no part of the demand.
    parts = re.split(r"(?<=`) — |; ", re.sub(_PURPOSE, "", rest))
    order = re.sub(r"(?<=`) \((?!or )[^()]*\)", "", parts[0])
    is_bare = fits(rf"(?:{_LABEL}(?::| —) )?{_SPANS}\.?", order.strip(" —"))
    is_used = own and has("use", order) and re.search(duties.CHECKING, unmasked(order))
    if _is_in_doubt(" ".join(parts) if own and is_bare else order) or not (is_bare or is_used or has(_DEMAND, order)):
        return []
    checks = []
    for span in re.finditer(SPAN, order):
        is_run = bool(re.search(rf"(?i)\b(?:(?:re-?)?run|running|execute):? (?:{_SPANS})?$", order[: span.start()]))
        if not (
            is_run or is_bare or order.startswith(f"{span[0]}: run ") or re.search(duties.CHECKING, unmasked(span[0]))
        ):
            continue  # It is only mentioned.
        is_place = has("in|from|inside|under|on|against|via|through", "".join(order[: span.start()].split()[-1:]))
        if command := None if is_place else subjects.command(_filled(span[0]), is_run=is_run):
            checks += duties.timed(command, given)
    is_all = is_bare or fits(rf"(?:run )?{_SPANS}\.?", moods.trimmed(rest))
    return [*checks, *[REST] * (not is_all)] if any(check != REST for check in checks) else []


def _filled(span: str) -> str:
    """A check is demanded with whatever arguments, so `lint <path>` is `lint`."""
    bare = re.sub(r" (?:<[^<>]*>|\{\w+\})", "", unmasked(span))
    return plain(bare) if re.search(duties.CHECKING, bare) else span


def _is_in_doubt(words: str) -> bool:
    return has(_DOUBT, words) or clauses.is_exception(words)


def to_read(text: str, line: str) -> list[ChatCheck]:
    """As in "read `docs/api.md` before changing `api/`". `line` is the heading or lead-in above."""
    text = moods.trimmed(re.split(r" — |; ", text)[0])
    if found := fits(rf"{_READ} (.+?),? ((?:before|prior to|when|whenever|at the start of) .+|first)", text):
        files, when = found[1], found[2]
    elif found := fits(rf"((?:before|when|whenever|if) .+?),? (?:you )?{_READ} (.+?)(?: first)?", text):
        when, files = found[1], found[2]
    elif (found := fits(rf"{_READ} (.+)", text)) and fits("before .*", line):
        when, files = line.rstrip(":"), found[1]
    else:
        return []
    act = without(r"^(?:before|prior to|whenever|when|if|at the start of|first)\b", when)
    edited = fits(rf"(?:you(?: are|'re)? )?(?:{CHANGING}|(?:making )?(?:any )?changes (?:to|in|under)) (.+)", act)
    is_any = not act or (fits(_ANY_EDIT, act) and not fits("(?:if|when).*", when))
    paths, is_all = ([], True) if is_any else paths_in(edited[1]) if edited else ([], False)
    if not (is_any or paths) or _is_in_doubt(without(r" for [^`]*$", files)):
        return []
    named = subjects.members(without(r" \([^()]*\)| (?:in full|fully|completely|carefully)| (?:for|to) [^`]*$", files))
    documents = [path for path in map(subjects.path, named) if path and fits(r"[\w./-]+\.(?:mdx?|rst|txt)", path)]
    # The client gives the agent its own rule files, with no call that could be seen.
    documents = [path for path in documents if not fits(r"(?:.*/)?claude\.md|agents\.md", path)]
    checks = [ChatCheck("read_first", path, ", ".join(paths)) for path in documents]
    return [*checks, *[REST] * (not is_all or len(documents) < len(named))] if checks else []
