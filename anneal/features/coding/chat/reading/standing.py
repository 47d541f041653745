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
    r"|(?:what|things|patterns|practices)(?: (?:you|claude|agents?|must|should|to))* (?:not|never|avoid)"
    r"(?: to)?(?: do)?"
    rf"|(?:{_THESE}|the following) (?:is|are) (?:\w+ly )?{_BANNED}(?: across the repo)?": "never",
    rf"(?:(?:{_THESE}|actions|commands|operations|things) (?:that )?)?(?:requires?|requiring|needs?) "
    rf"(?:\w+ ){{0,2}}{LEAVE}"
    rf"|(?:always )?ask(?: me| the user)? first|{LEAVE} required|ask before doing"
    r"|(?:escalate|(?:stop and )?ask|check in|confirm)(?: (?:immediately|first|with|to|me|the user|a human))*"
    r"(?: (?:if|when|before|for))?|ask first \w+ (?:these|doing)": "ask before",
    r"always(?: do)?|do|do'?s|must(?: do)?": "always",
}
_RUN_THESE = (
    rf"(?:all |your )*(?:changes|code|commits|{PR}) (?:must|should) pass(?: {_THESE})?|"
    r"|(?:must |always |should )*(?:run|do|ensure|verify|make sure|check|complete)(?: that| all(?: of)?)?"
    rf"(?: {_THESE})?"
    rf"(?: pass)?(?: and fix .*)?|checklist|checks|(?:all(?: of)? )?(?:{_THESE} )?must (?:all )?pass"
)
GENERATED = r"(?:auto-?|re)?generat\w+|built|compiled|overwritten|managed by|synced|codegen"
_MOMENTS = {
    r"(before .+) check(?:list|s)": r"\1",
    r"pre-?(commit|push|pr) (?:check\w*|requirements|steps|verification|validation)": r"before \1",
    r"(?:pr|pull request) checklist": "before a pr",
    r"commit checklist": "before commit",
    r"definition of done|done means|after everything is done|(?:mandatory|required) (?:validation|verification|checks"
    r"|quality gates)"
    r"(?: steps)?|(?:task )?completion (?:checklist|requirements|criteria)": "before finishing",
}
# A condition made of these words alone holds in any work.
_ANY_WORK = (
    r"(?:you|you're|are|is|it|working|writing|editing|making|contributing|developing|coding|using|committing|creating"
    r"|modifying|generating|changing|adding|pushing|opening|submitting|preparing|implementing|finished|ready"
    r"|new|all|any"
    r"|a|to|in|on|for|with|this|the|general|git|code|commits?|messages?|changes|updates|feature|review|branch|repo"
    rf"|repository|project|codebase|ai|agents?|assistants?|claude|llms?|contributors|or|and|{PR})\b ?"
)
_ALWAYS_SO = rf"\b(?:when|whenever|while|for|in|on) (?:{_ANY_WORK})+(?=,|$| \()"
_TITLE = r"(?:claude|agents)\.md|guide|instructions|guidance"
_SCENE = r"(?:if|when|whenever|while|for|on|in|inside|during|to|unless|until|once|otherwise)\b.*"
_CONDITION = r"if|unless|except|until|when|whenever|while|during|only"
_CASE = (
    rf"{_SCENE}|(?:before|after|as|only) .*|.*\b(?:optional|examples?|troubleshooting|exceptions to)\b.*|.*如果.*|.*时"
    r"|.*\b(?:ci|windows|macos|linux|docker|production|prod|staging|maintainers|humans)[ -]only\b.*"
    r"|(?:\S+ ){1,2}(?:(?<!strict )mode|phase)|(?:release|hotfix|shared|production|staging) "
    r"(?:branch(?:es)?|environment)"
    r"|(?:production|prod|staging)(?: (?:databases?|db|servers?|clusters?|access))?|sub-?agents?|reviewing .*"
    r"|.*\b(?:no longer appl\w+|obsolete)\b.*"
)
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
    about: str = ""
    """`commit` or `pr`, where what follows is about their texts."""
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
    inner = replace(inner, is_generated=inner.is_generated or has(GENERATED, text))
    is_path = bool(topic and subjects.path(topic[1].strip()))
    if not is_sentence and (led := _led_by_some(text, inner, is_label=is_label)):
        return led
    if subject := fits(
        rf"(?:git )?(?:(commits?(?: messages?)?)|{PR}(?: descriptions?| titles?)?)(?: style| format)?", text
    ):
        return replace(inner, about="commit" if subject[1] else "pr")
    text = without(_ALWAYS_SO, text).strip(", ") if has("when|whenever|while", text) or fits(_SCENE, text) else text
    if has(_TITLE, text) and not has(_CONDITION, text):
        return inner
    if is_sentence:
        is_scene = fits(_SCENE, text) and not has("this (?:repo|project)|see|refer to", text)
        return narrowed(inner, is_conditional=bool(is_scene), is_about_a_part=is_path)
    # A heading may sum up a rule of its own, but a condition in a lead-in line is one on what follows.
    is_case = fits(_CASE, text) or ((is_label or line.endswith(":")) and has(_CONDITION, text))
    is_name = len(text.split()) <= 5 or line.endswith(":")
    return narrowed(
        replace(inner, lead="never") if mark == "✗" else inner,
        is_conditional=bool(is_case),
        is_about_a_part=is_path or (is_name and has(_PARTS, text)) or (is_label and has("in|from|for|inside", text)),
        is_about_a_task=is_path or (is_name and has(_TASKS, text) and not has("and", text)),
    )


def narrowed(
    standing: Standing, *, is_conditional: bool, is_about_a_part: bool, is_about_a_task: bool = False
) -> Standing:
    return replace(
        standing,
        is_conditional=standing.is_conditional or is_conditional,
        is_about_a_part=standing.is_about_a_part or is_about_a_part,
        is_about_a_task=standing.is_about_a_task or is_about_a_task,
    )


def _led_by_some(text: str, inner: Standing, *, is_label: bool) -> Standing | None:
    """The line may have more than its lead, as in "Checks (run before committing)" or "Never do this — it breaks"."""
    if led := _led(moods.trimmed(text), inner):
        return led
    parts = [part.strip() for part in re.split(r" — |: |[()]", text) if part.strip()]
    for part in parts if len(parts) > 1 and not is_label else ():
        led = _led(moods.trimmed(part), inner)
        others = " ".join(other for other in parts if other != part)
        if led and led != inner and not has(f"{_CONDITION}|for|in|on|do(?! not)|always", others):
            return led
    return None


def _led(text: str, inner: Standing) -> Standing | None:
    """Where the line is the beginning of a rule: a mood, a verb, provisos, or some of these."""
    text = next((name.expand(moment) for form, moment in _MOMENTS.items() if (name := fits(form, text))), text)
    provisos = inner.provisos
    if (front := fits(r"(.+?)(?:,| (?=(?:always |you must )?(?:run|ensure|make sure)\b)) ?(.*)", text)) and (
        found := proviso(front[1], provisos)
    ):
        text, provisos = moods.trimmed(front[2]), found
    while True:
        if text and (found := proviso(text, provisos)) and not fits("always", text):
            return replace(inner, provisos=found)
        if lead := _lead(text):
            return replace(inner, lead=lead, provisos=provisos)
        if (provisos.moments or provisos.after) and fits(_RUN_THESE, text):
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
