"""The check that bans one piece of code: a code span as people write it, or a construct that has a name."""

import re

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.checks import ChatCheck, whole_words
from anneal.features.coding.chat.reading import code
from anneal.features.coding.checking.constructs import PALETTE_CLASS, STYLING

MARKUP = "source code, html"
_PLAIN_TAGS = r"div|span|a|p|li|ul|h\d|section|main|label|T"
_CONTROLS = r"button|input|select|textarea|table|dialog"
_UTILITY = r"(?:[\w-]+:)*-?(?:bg|text|border|rounded|shadow|[pm][xytblrse]?|[wh]|gap|font|space|z|ring|transition)"
_HOLE = r"\.\.\.?|…"
_ARGUMENTS = r"\((?:[^()]|\([^()]*\))*\)"
_NAME = r"[A-Za-z_$][\w$]*"
_PATH = rf"{_NAME}(?:(?:\.|::|->){_NAME})*"
_MODULES = r"react-[a-z-]+|next/[a-z]+|(?:io/)?ioutil|framer-motion|@[a-z-]+/[a-z/-]+"
_STANDARD = (
    r"(?:os|sys|time|datetime|typing|subprocess|logging|random|json|console|process|window|document|React|Math|Date"
    r"|JSON|jest|vi|fmt|log|errors|System|Thread|import\.meta)(?:\.\w+)+|(?:local|session)Storage|innerHTML"
    r"|dangerouslySetInnerHTML|forwardRef|fireEvent|use[A-Z]\w+"
)
# Ordinary code is full of these, so a sentence that rejects one means it for some purpose only.
_EVERYDAY = (
    r"\.?(?:get|set|map|filter|find|push|open|str|int|float|len|list|dict|new|save|update|delete|create|join|split"
    r"|run|close|read|write|send|next|type|id|String|Number|Error|toString|useState)(?:\(\))?"
)


def banning(span: str, *, is_import: bool = False) -> list[ChatCheck]:
    """None for a span that is a command, a path, a plain word or a whole example."""
    if is_import:
        return _imported(span)
    if re.fullmatch(r"[\w.-]+", span) and subjects.path(f"`{span}`") and not re.fullmatch(_STANDARD, span):
        return []
    if re.fullmatch(_MODULES, span):
        return [ChatCheck("never_use", "io/ioutil" if span == "ioutil" else span)]
    if re.fullmatch(_EVERYDAY, span) or (subjects.command(f"`{span}`") and " " in span):
        return []
    return _markup(span) or code.named(span) or _shaped(span)


def is_local_name(check: ChatCheck) -> bool:
    """Whether it bans a bare name that no common library has. That may be a field, a host or a tool."""
    is_name = check.kind == "never_code" and re.fullmatch(r"\w+(?:\.\w+)+|[a-zA-Z]+[A-Z]\w+", check.subject)
    return bool(is_name) and not re.fullmatch(_STANDARD, check.subject)


def is_wrong_anywhere(check: ChatCheck) -> bool:
    """Whether the thing has one use only, so that to say what it is not to be used for narrows nothing."""
    if check.kind == "never_match":
        return bool(re.fullmatch(rf"<(?:img|{_CONTROLS})\b.*|\S+\(\S*\)\.\w+\(\S*\)", check.bad))
    return check.subject in STYLING or check.subject.startswith(("console.", "datetime.utcnow"))


def _matching(pattern: str, sample: str, where: str = "") -> list[ChatCheck]:
    return [ChatCheck("never_match", pattern, where, bad=sample)]


def _imported(span: str) -> list[ChatCheck]:
    if re.fullmatch(r"(?:\.\./)+(?:\.\.\.?|\*)?", span):
        return [ChatCheck("never_construct", "parent import")] if span.count("../") == 1 else _shaped(span)
    name = re.sub(r"(?<=/)\*+$|\.[jt]sx?$", "", span)
    if not re.fullmatch(r"(?:[@~]/|@)?[a-z_][\w./:-]*", name) or re.search(r"[a-z][A-Z]|\.py$", name):
        return []
    is_folder = re.match(r"[@~]/|(?:src|apps|packages|lib)/", name) or (name.endswith("/") and name[0] != "@")
    if is_folder:
        return [ChatCheck("never_use", re.sub(r"^(?:[@~]|src)/(?=.)", "", name).rstrip("/") + "/")]
    return [ChatCheck("never_use", name.rstrip("/"))]


def _markup(span: str) -> list[ChatCheck]:
    if tag := re.fullmatch(rf"<([A-Za-z][\w.-]*)(?: (?:{_HOLE}))? ?/?>", span):
        where = f"{MARKUP}, !ui/, !{tag[1].title()}.*" if re.fullmatch(_CONTROLS, tag[1]) else MARKUP
        # A type's parameter, as in `List<Image>`, follows a word.
        return [] if re.fullmatch(_PLAIN_TAGS, tag[1]) else _matching(rf"(?m)\B<{tag[1]}(?:[\s/>]|$)", span, where)
    if re.fullmatch(rf"style=\{{\{{? ?(?:{_HOLE})? ?\}}?\}}?|style=", span):
        return [ChatCheck("never_construct", "inline style")]
    if re.fullmatch(r"#(?:[\da-fA-F]{6}|fff|000)", span):
        return _matching(rf"(?i){span}\b", f'"{span}"', "typescript, javascript")
    if arbitrary := re.fullmatch(rf"({_UTILITY})-\[(#?).*\]", span):
        return _matching(whole_words(f"{arbitrary[1]}-[{arbitrary[2]}"), span, MARKUP)
    if re.fullmatch(PALETTE_CLASS, span) or re.fullmatch(rf"{_UTILITY}-[\w*/-]+", span):
        pattern = whole_words(span).replace(r"\*", r"[\w-]+").removesuffix(r"\b")
        return _matching(rf"(?m){pattern}(?:[^\w-]|$)", span.replace("*", "x"), MARKUP)
    return []


def _shaped(span: str) -> list[ChatCheck]:
    call = rf"\((?:{_HOLE})?\)"
    if re.fullmatch(rf"\.?{_PATH}{call}(?:\.{_NAME}{call})+", span):
        pieces = [whole_words(piece) for piece in re.split(call, span)[:-1]]
        return _matching(rf"{_ARGUMENTS}\s*".join(pieces) + r"\(", re.sub(call, "()", span))
    if re.fullmatch(r"(?:\.\./){2,}.*", span):
        return _matching(rf"""(?:from|import|require)[ (]*["'](?:\.\./){{{span.count("../")}}}""", f'import "{span}"')
    if re.fullmatch(r"(?i)select \*", span):
        return _matching(r"(?i)\bselect\s+\*\s+from\b", "SELECT * FROM users")
    if found := re.fullmatch(rf"(@[A-Za-z][\w.]*|{_PATH}!|new {_PATH}|{_NAME}(?:\.{_NAME})+)({call})?", span):
        is_name = found[1][0] == "@" or found[1][-1] == "!" or found[1].startswith("new ") or found[2]
        is_bare_call = found[1].startswith("new ") and found[2] == "()"  # `new Date()` is not `new Date(text)`
        if is_bare_call:
            return _matching(whole_words(span), span)
        return [ChatCheck("never_code", found[1])] if is_name else []
    if re.fullmatch(rf"{_NAME}\.\*|{_PATH}=(?:True|False)|from [\w.]+ import \w+|using namespace \w+;?", span):
        is_files = span.endswith("*") and span[0].isupper()
        return [] if is_files else [ChatCheck("never_code", span)]
    if span == "export let":
        return [ChatCheck("never_code", span, "*.svelte")]
    if span in ("==", "!="):  # `x == null` is the usual exception
        return _matching(rf"[^=!]{span} *(?:[^=n ]|n[^u])", f"a {span} b", "typescript, javascript")
    return [ChatCheck("never_code", span)] if re.fullmatch(r"v-html|\.?innerHTML|@import", span) else []
