"""What a heading, a lead-in line or a label says about the words under it."""

import re
from dataclasses import dataclass, field, replace

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.reading import moods
from anneal.features.coding.chat.reading.markup import SPAN, fits, has, without
from anneal.features.coding.chat.reading.provisos import LEAVE, PR, Provisos, peeled, proviso

_BANNED = r"(?:forbidden|prohibited|banned|disallowed|not allowed|off[- ]limits|blocked)"
_THESE = r"(?:any of )?(?:the following|these|this|those)(?: \w+){0,2}"
_LEADS = {
    r"(?:protected|read[- ]only|off[- ]limits) (?:files|paths|directories|folders)|(?:files|paths|directories)"
    r"(?: (?:that|you|must|should|to))* (?:not|never)(?: to| be)? (?:touch|edit|modif[yi])(?:ed)?": "never edit",
    rf"(?:(?:absolutely|strictly|explicitly|hard) )?(?:{_BANNED}|prohibitions|anti-?patterns|do nots|don'ts|nevers)"
    r"(?: (?:git|shell|commands?|actions|operations|patterns|practices|flags|list|and))*"
    r"|(?:what|things)(?: (?:you|claude|agents?|must|should|to))* (?:not|never|avoid)(?: to)?(?: do)?"
    rf"|(?:{_THESE}|the following) (?:is|are) (?:\w+ly )?{_BANNED}(?: across the repo)?": "never",
    rf"(?:(?:actions|commands|operations|things) (?:that )?)?(?:requires?|requiring|needs?) (?:\w+ )?{LEAVE}(?: first)?"
    rf"|ask(?: me)? first|{LEAVE} required|ask before doing": "ask before",
    r"always(?: do)?|do|do'?s|must(?: do)?": "always",
}
_ALWAYS_SO = (
    r"(?:when|while|for|in) (?:you(?:'re| are)? )?(?:(?:working|writing|editing|making|contributing|developing"
    r"|coding|using"
    r"|committing|creating|modifying|generating|changing|adding|new|all|any|a|to|in|on|with|this|the|general"
    r"|git|code|commits?"
    r"|messages?|changes|repo|repository|project|codebase|ai|agents?|assistants?|claude|llms?|contributors|or"
    rf"|and|{PR}) ?)+"
)
_TITLE = r"(?:claude|agents)\.md|guide|instructions|guidance"
_CONDITION = r"if|unless|except|until|when|whenever|while|during|only|optional(?:ly)?|examples?|e\.g|troubleshooting"
_PARTS = (
    r"layers?|components?|services?|controllers?|handlers?|routes?|frontend|backend|server|client|domain|core|modules?"
    r"|workers?|browser|edge|ui|cli|templates?|hooks|scripts|migrations?|tests?|testing|e2e|middleware|views?|models?"
)
_TASKS = (
    r"releas\w+|deploy\w*|publish\w*|set ?up|install\w*|migrations?|database|schema|docs|documentation|upgrad\w+|adding"
    r"|creating (?!(?:a )?(?:commit|p(?:r|ull)))\w+|updating|frontend|backend|mobile|translations?|benchmarks?"
)


@dataclass(frozen=True, slots=True)
class Standing:
    lead: str = ""
    """The words that an item of a list leaves out, such as "never run"."""
    provisos: Provisos = field(default_factory=Provisos)
    topic: str = ""
    """The code spans that "it" would mean."""
    is_conditional: bool = False
    is_about_a_part: bool = False
    """Of the code, so that a ban on a name need not hold elsewhere."""
    is_about_a_task: bool = False
    """So that a command need not be run after other work."""
    is_generated: bool = False


def within(outer: Standing, line: str, *, is_label: bool = False) -> Standing:
    """A lead and its provisos hold for the next level only, though a label keeps them. A condition holds throughout."""
    is_sentence = not is_label and line.endswith((".", ";", "!"))
    mark, text = line[:1], without(r"^[✗✓\s]*(?:\d+(?:\.\d+)*\.? )?|[\s:.;!]+$", line)
    inner = outer if is_label else replace(outer, lead="", provisos=Provisos(places=outer.provisos.places))
    topic = re.match(
        rf"(?i)(?:(?:the|all|files?|in|under|everything|generated) )*((?:{SPAN}(?:,? (?:and )?)?)+|\S*/\S*)", text
    )
    inner = replace(inner, topic=without(r",? (?:and )?$", topic[1]) if topic else inner.topic if is_label else "")
    inner = replace(inner, is_generated=(is_label and inner.is_generated) or has(r"(?:auto-?)?generated|built", text))
    is_path = bool(topic and subjects.path(topic[1].strip()))
    if led := _led(moods.trimmed(text), inner):
        return led
    if (aside := fits(r"(.*?) ?\((.*)\)", text)) and (led := _led(aside[2], inner) or _led(aside[1], inner)):
        return replace(led, is_conditional=led.is_conditional or has(_CONDITION, text))
    if fits(_ALWAYS_SO, without(r" \(.*\)$", text)) or (has(_TITLE, text) and not has(_CONDITION, text)):
        return inner
    if is_sentence:
        is_scene = fits(r"(?:if|when|while|for|on|in|during|to|unless) .*", text) and not has(
            "this (?:repo|project)", text
        )
        return replace(
            inner,
            is_conditional=inner.is_conditional or bool(is_scene),
            is_about_a_part=inner.is_about_a_part or is_path,
        )
    general = without(
        r"when (?:working|writing code|making changes|contributing)(?: (?:with|on|in|to) (?:code|this \w+))*", text
    )
    is_case = fits(
        r"(?:on|in|inside|for|to|before|after|once|as) .*|.* (?:(?<!strict )mode|phase|branch(?:es)?|environment)", text
    )
    return replace(
        inner,
        lead="never" if mark == "✗" else inner.lead,
        is_conditional=inner.is_conditional
        or has(_CONDITION, general)
        or bool(is_case)
        or bool(re.search("如果|除非|时$", text)),
        is_about_a_part=inner.is_about_a_part or has(_PARTS, text) or is_path,
        is_about_a_task=inner.is_about_a_task or (has(_TASKS, text) and not has("and", text)) or is_path,
    )


def _led(text: str, inner: Standing) -> Standing | None:
    """Where the line is the beginning of a rule: a mood, a verb, provisos, or some of these."""
    text = re.sub(
        r"(?i)^pre-?(commit|push|pr) (?:checklist|checks|requirements|steps|verification)$", r"before \1", text
    )
    text = re.sub(r"(?i)^definition of done$", "before finishing", text)
    provisos = inner.provisos
    first, comma, rest = text.partition(", ")
    if comma and (found := proviso(first, provisos)):
        text, provisos = moods.trimmed(rest), found
    while True:
        if text and (found := proviso(text, provisos)) and not fits("always", text):
            return replace(inner, provisos=found)
        if lead := _lead(text):
            return replace(inner, lead=lead, provisos=provisos)
        if provisos.moments and fits(
            rf"|(?:must |always )*(?:run|do|ensure|verify|make sure|check|complete)(?: that| {_THESE})?|checklist", text
        ):
            return replace(inner, lead="", provisos=provisos)
        if not (shorter := peeled(text, provisos)):
            return None
        text, provisos = shorter


def _lead(text: str) -> str:
    if lead := next((lead for form, lead in _LEADS.items() if fits(form, text)), None):
        return lead
    mood, rest = moods.mood_of(f"{text} ")
    verb = without(rf"(?:^| ){_THESE}$| (?:files|commands)$", rest)
    verbs = r"(?:run|us|execut|edit|modify|touch|chang|commit|read|import|add|creat|delet|call)(?:n?ing|ting|e)?"
    if mood in ("never", "ask before") and not fits("no", text) and fits(rf"|do|{verbs}(?: or {verbs})?", verb):
        return f"{mood} {without('^do$', verb)}".strip()
    return ""
