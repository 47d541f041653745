"""Bans on what code holds, and on the words of a reply."""

import re
import sys

from anneal.features.coding.chat.checks import ChatCheck, whole_words
from anneal.features.coding.chat.kinds import THE_TESTS
from anneal.features.coding.chat.reading.markup import fits, unmasked, unquoted, without

_CONSTRUCTS = {
    r"any|(?:explicit )?any(?: as a)? types?|type any|: any|explicit any|typescript(?:'s)? any(?: type)?": "any type",
    r"non-null assertions?(?: operators?)?|non-null !": "non-null assertion",
    r"default exports?|export default": "default export",
    r"(?:wildcard|star) imports?|(?:from \S+ )?import \*": "wildcard import",
    r"(?:parent(?:[- ]relative)?|relative parent) imports?": "parent import",
    r"relative imports?(?: paths?)?": "relative import",
    r"inline (?:css )?styl(?:es?|ing)(?: attributes?| props?| objects?)?|inline css": "inline style",
    r"(?:raw |hard-?coded )?(?:tailwind )?palette (?:colou?rs?|class(?:es)?)|(?:raw|hard-?coded) tailwind colou?rs?": (
        "palette color"
    ),
    r"arbitrary tailwind values?|tailwind arbitrary values?": "arbitrary value",
    r"(?:hard-?coded |raw |inline )?hex colou?rs?(?: values?| codes?)?|(?:hard-?coded|raw) hex(?: values| codes)?": (
        "hex color"
    ),
    r"(?:react )?class(?:-based)? components?": "class component",
    r"force[- ]unwrap(?:s|ping)?": "force unwrap",
    r"emojis?": "emoji",
    r"hard-?coded (?:secrets?|credentials|api keys|passwords|tokens)": "secret",
}
_PHRASES = {form: name for form, name in _CONSTRUCTS.items() if name != "any type"}
_PHRASES |= {
    r"em[- ]?dash(?:es)?": "em dash",
    r"en[- ]?dash(?:es)?": "en dash",
    r"(?:smart|curly) quotes?": "smart quote",
    r"tab characters|tabs(?= for indent|$)": "tab",
    "relative paths": "relative import",
}
NAMED_CONSTRUCTS = "|".join(_PHRASES)
_MARKERS = (
    r"(?://|#|/\*)? ?(TODO|FIXME|XXX|HACK|@?ts-(?:ignore|nocheck|expect-error)|eslint-disable[\w-]*"
    r"|biome-ignore|noqa|nolint"
    r"|type: ?ignore|pyright: ?ignore|pylint: ?disable|pragma: no cover)s?:?(?: \*/)?"
)
_SKIPS = r"(?:it|test|describe)?\.(?:only|skip)(?:\(\))?|@?pytest\.(?:mark\.)?skip(?:\(\))?|xit|fit|xdescribe"
_KEYWORDS = {"var": "javascript, typescript", "enum": "typescript", "namespace": "typescript", "Any": "python"}
_KEYWORDS |= {"debugger": "javascript, typescript", "unsafe": "rust", "goto": "", "!important": "", "global": "python"}
_KEYWORDS |= {"assert": "python", "interface{}": "go", "require": "javascript, typescript"}
_KEYWORDS |= {"else": "", "switch": "", "interface": "typescript", "let": "javascript, typescript"}
_CALLED = r"print|println|eval|exec|alert|panic|unwrap|expect|breakpoint|sleep|fetch|getattr|hasattr"
_CALLED += r"|strn?cat|strn?cpy|v?sprintf|gets|scanf|malloc|printf|system|puts|dbg|dd|var_dump"
_LIBRARIES = (
    r"lodash|underscore|moment(?:\.?js)?|jquery|axios|requests|urllib3?|pandas|numpy|pickle|redux|styled-components"
    r"|enzyme|dayjs|express|asyncio|pytz|unittest\.mock|node-fetch|dotenv|mock|testify|@[\w-]+/[\w-]+"
)
_IMPORTED = (
    r"torch|tensorflow|jax|scipy|sklearn|matplotlib|polars|httpx|aiohttp|yaml|pytest|django|flask|fastapi|pydantic"
    r"|sqlalchemy|react|vue|fs|zod|tokio|serde|anyhow"
)
# The client's tools look like names in code.
_TOOLS = r"TodoWrite|Task\w*|Web(?:Fetch|Search)|MultiEdit|AskUserQuestion|\w+PlanMode|mcp__\w+"
_NOUN = (
    r" (?:statements?|calls?|comments?|keywords?|directives?|casts?|casting|assertions?|macros?|functions?"
    r"|methods?|declarations?|annotations?|blocks?|types?|type|debugging)"
)


def construct(phrase: str) -> list[ChatCheck]:
    return [ChatCheck("never_construct", name) for form, name in _PHRASES.items() if fits(form, phrase)][:1]


def named(span: str) -> list[ChatCheck]:
    """The ban on a code span that is a well-known word, a name or a call."""
    if span in ("any", "import *", "export default"):
        return banned("use", span)
    return _named(span, is_quoted=True, is_noun=False)


def banned(verb: str, thing: str) -> list[ChatCheck]:
    name = without(
        r"^(?:(?:the|a|an|any(?! types?$)|raw|bare|plain|new|debug|stray|leftover|deprecated|direct|inline) )+", thing
    )
    text = unquoted(name) or name
    if verb == "say" or (verb in ("add", "use") and fits(r"(?:the )?phrases? .*", thing)):
        words = unquoted(without(r"^(?:the )?(?:phrase|word)s? ", thing))
        return [ChatCheck("never_say", f"(?i){whole_words(words.rstrip('!.') or words)}", bad=words)] if words else []
    if verb == "use" and fits(r"unsafe (?:code|blocks?|rust)", unmasked(thing).replace("`", "")):
        return [ChatCheck("never_code", "unsafe", "rust")]
    if verb == "catch":
        caught = fits(r"(?:generic |broad )?([\w.]*(?:Error|Exception))", unmasked(name).replace("`", ""))
        return [ChatCheck("never_catch", caught[1])] if caught and not caught[1].islower() else []
    if verb == "import":
        text = unquoted(name := without(r"^(?:anything )?from |^the | (?:package|module|library)$", name)) or name
        is_module = fits(r"[@\w][\w./@-]*", text) and (text != name or _is_module(text))
        return (
            [ChatCheck("never_use", text)]
            if is_module and not text.endswith(("/", ".py", ".ts")) and not text[0].isupper()
            else []
        )
    if verb == "hardcode":
        return (
            [ChatCheck("never_construct", "secret")]
            if fits(r"secrets?|credentials|api keys|passwords|tokens", name)
            else []
        )
    if verb not in ("use", "add", "leave", "commit", "call"):
        return []
    words = unmasked(thing).replace("`", "")
    if fits(r"(?:a )?bare except[:s]?(?: clauses?| blocks?| statements?)?|except:", words):
        return [ChatCheck("never_catch", "bare")]
    if caught := re.fullmatch(r"except (\w+):?", words):
        return [ChatCheck("never_catch", caught[1])]
    if text != "Any" and "Any" not in words:
        for form, meant in _CONSTRUCTS.items():
            if fits(form, unmasked(name).replace("`", "")) or fits(form, words):
                return [ChatCheck("never_construct", meant)]
    bare = without(rf"(?:{_NOUN})+$", name)
    if checks := _named(unquoted(bare) or bare, is_quoted=bool(unquoted(bare)), is_noun=bare != name):
        return checks
    quoted = unquoted(name) if verb == "add" else unquoted(bare) if fits(r".* directives?", name) else None
    # An option is added to a command, where a ban on text in files would not see it.
    is_text = quoted and not re.match(r"--?[a-zA-Z]", quoted)
    return [ChatCheck("never_add", whole_words(quoted), bad=quoted)] if quoted and is_text else []


def _is_module(word: str) -> bool:
    """Without backticks, only a known name or one that is plainly no English. "Never import upward" names none."""
    is_standard = word in sys.stdlib_module_names and not fits("this|code|types|numbers|symbol|resource|site", word)
    return is_standard or bool(fits(rf"{_LIBRARIES}|{_IMPORTED}|.*[\d._@].*", word))


def _named(text: str, *, is_quoted: bool, is_noun: bool) -> list[ChatCheck]:
    if marker := re.fullmatch(_MARKERS, text):
        return [ChatCheck("never_comment", re.sub("^ts-", "@ts-", marker[1]))]
    if re.fullmatch(_SKIPS, text) and (is_quoted or "." in text):
        is_only = "only" in text or text == "fit"
        return [ChatCheck("never_code", text, "tests") if is_only else ChatCheck("never_skip_tests", THE_TESTS)]
    if fits(_LIBRARIES, text) and (is_quoted or not fits("requests|mock|express|underscore", text)):
        return [ChatCheck("never_use", without(r"(?<=moment)\.?js$", text.lower()))]
    name = re.sub(r"\((?:\.\.\.|…)?\)$", "", text)
    if name in ("print", "breakpoint"):
        return [ChatCheck("never_call", name)]
    if name in ("eval", "exec"):
        return [
            ChatCheck("never_call", name),
            *([ChatCheck("never_code", "eval()", "javascript, typescript")] * (name == "eval")),
        ]
    if (word := text if is_quoted else text.removesuffix("s")) in _KEYWORDS and (
        is_quoted or is_noun or word in ("var", "enum", "!important")
    ):
        return [ChatCheck("never_code", word, _KEYWORDS[word])]
    if name.lstrip(".") == "expect" and (is_quoted or name != text):  # elsewhere it is how tests are written
        return [ChatCheck("never_code", f"{name}()", "rust")]
    if re.fullmatch(r"console\.(?:\w+|\*)", name):
        return [ChatCheck("never_code", name.replace("logs", "log"))]
    if fits(r"console logs?", name):
        return [ChatCheck("never_code", "console.log")]
    if re.fullmatch(r"\.?[A-Za-z_]\w*(?:(?:\.|::)\w+)*!?", name) and (
        name != text or (is_quoted and fits(_CALLED, name))
    ):
        return [ChatCheck("never_code", name if name.endswith("!") else f"{name}()")]
    if generic := re.fullmatch(r"(Optional|Union|List|Dict|Tuple|Set)(?:\[.*\])?", text):
        return [ChatCheck("never_code", f"{generic[1]}[", "python")] if is_quoted else []
    if is_quoted and (generic := re.fullmatch(r"([A-Z][\w.]+)<(?:T|\.\.\.)?>", text)):
        return [ChatCheck("never_code", generic[1], "typescript")]
    is_file = re.search(r"\.(?:md|json|ya?ml|toml|txt|[jt]sx?|py|lock|cfg|css|html|com|io)$", text)
    is_code = re.fullmatch(
        r"as (?:any|unknown(?: as)?|never)|\w+!|\w+(?:(?:\.|::)\w+)+|[a-zA-Z]+[a-z][A-Z]\w+"
        r"|from __future__ import \w+|#\[allow",
        text,
    )
    is_file = is_file or re.search(r"\.(?:rs|go|rb|xml|kts|sh|sql|ini|dev|org|net)$", text)
    is_other = is_file or re.fullmatch(_TOOLS, text) or text[:1].isdigit()
    return [ChatCheck("never_code", text)] if is_code and not is_other and (is_quoted or text == "as any") else []
