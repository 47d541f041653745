# ruff: noqa: RUF001
"""From a sentence to checks, with no model.

A clause is read as a mood, acts and provisos. Words that fit none of these may narrow the rule, so it is then a hint.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.checks import ChatCheck, with_partners
from anneal.features.coding.chat.detector import MAX_SENTENCE
from anneal.features.coding.chat.kinds import EMOJI
from anneal.features.coding.chat.reading import (
    bans,
    chinese,
    clauses,
    consequences,
    conventions,
    duties,
    figures,
    moods,
    packages,
    process,
    reach,
    rejections,
    spans,
)
from anneal.features.coding.chat.reading.bans import REST
from anneal.features.coding.chat.reading.markup import SPAN, fits, has, plain, unmasked, without
from anneal.features.coding.chat.reading.provisos import Provisos, peeled
from anneal.features.coding.chat.reading.rephrasing import is_general, rephrased
from anneal.features.coding.chat.reading.standing import GENERATED, Standing, narrowed, within

_OF_A_PART = ("never_use", "never_code", "never_call", "max_lines", "only_raise")
_GENERAL = ("never_catch", "never_construct", "never_push", "never_commit_on", "never_commit", "never_comment")
_OF_A_TASK = ("run_first", "run_before", "passes", "leave_no")
_OF_THE_WORK = r"rules?|git|work\w*|process|instructions|guidelines|agents?|claude|general|important|commits"
_OF_FILES = r"files?|folders?|director(?:y|ies)|secrets?|credentials|generated|output|artifacts|data|config\w*|ignored?"


def checks_in(sentence: str, under: Sequence[str] = (), after: str = "") -> list[ChatCheck]:
    """One for each atomic rule, and a hint for what none of them covers. A question has none.

    `under` has the headings and lead-in lines above the sentence, outermost first, and last the sentence before it in
    its paragraph. `after` is the next sentence. All may have inline Markdown.
    """
    if len(sentence) > MAX_SENTENCE:
        return [ChatCheck("hint", sentence, words=sentence)]
    if sentence.endswith(("?", "？")) and not re.match("(?i)(?:can|could|would) you", sentence):
        return []
    standing = Standing()
    for line in under:
        standing = within(standing, plain(line[:MAX_SENTENCE]))
    whole = ChatCheck("hint", sentence.rstrip(".。!！"))
    if _is_two_faced(plain(sentence), standing):
        return [replace(whole, words=sentence)]
    sequel = plain(after[:MAX_SENTENCE])
    standing = replace(standing, is_generated=standing.is_generated or has(GENERATED, sequel))
    found = _read(plain(sentence), standing, is_told=not under)
    found = rejections.completed(found, plain(sentence), standing)
    context = [plain(line[:MAX_SENTENCE]) for line in under]
    found = process.completed(found, plain(sentence), context)
    found = packages.completed(found, plain(sentence), context)
    if all(check.kind == "hint" for check in found):
        found = consequences.demanded(plain(sentence), context) or _no_commits(plain(sentence), context, standing)
    found = reach.kept_within(found, plain(sentence), context, sequel)
    found = [REST if clauses.lifts(sequel, check.subject) else check for check in found]
    if all(check.kind == "hint" for check in found):
        found = [whole]
    elif REST in found:
        found = [*(check for check in found if check.kind != "hint"), whole]
    return [replace(check, words=sentence) for check in dict.fromkeys(with_partners(found))]


def _is_two_faced(text: str, standing: Standing) -> bool:
    """Under "Don't", "use X instead of Y" may be the mistake or its remedy."""
    is_led = standing.lead.startswith("never") or text.startswith("✗")
    first = moods.trimmed("".join(clauses.clauses(text.lstrip("✗ "))[:1]))
    is_either = fits(r"(?:prefer|replace|treat|ask) .*|.* (?:instead of|rather than|in place of|untouched)\b.*", first)
    return bool(is_led and is_either) and moods.mood_of(first)[0] not in ("never", "always")


def _no_commits(text: str, under: Sequence[str], standing: Standing) -> list[ChatCheck]:
    """A bare "Do not commit." is about git only where nothing above it could be the thing not to commit."""
    is_bare = fits(r"(?:do not|never) commit", moods.trimmed(text)) and not text.endswith(":")
    above = under[-1] if under else "rules"
    is_general = has(_OF_THE_WORK, above) and not has(_OF_FILES, above) and not above.endswith(".") and "`" not in above
    is_free = not (standing.is_conditional or standing.topic or standing.provisos != Provisos())
    return [ChatCheck("never_run", "git commit")] if is_bare and is_general and is_free else []


def _read(text: str, standing: Standing, *, is_told: bool) -> list[ChatCheck]:
    """`is_told` says that a person gave the sentence as a rule, and that it was not found in a file."""
    if text.startswith(("✗", "✓")):
        standing = replace(standing, lead=standing.lead or "never" if text[0] == "✗" else "always")
        text = text[1:].strip()
    if is_told and (checks := figures.corrected(moods.trimmed(text))):
        return checks
    text = re.sub(r"(?i)^((?:max\w* )?(?:line|file) (?:length|width|size)(?: limit)?):", r"\1", text)
    parts = clauses.clauses(text)
    wanted = _offered(parts, standing)
    standing = replace(standing, is_generated=standing.is_generated or has(GENERATED, text))
    found: list[ChatCheck] = []
    for at, part in enumerate(parts):
        is_first, is_last = all(check.kind == "hint" for check in found), at + 1 == len(parts)
        label = within(standing, part, is_label=True)
        if not is_last and (
            (label.lead, label.provisos) != (standing.lead, standing.provisos) or subjects.family(part)
        ):
            standing = label
            continue
        checks = [] if standing.is_conditional else _clause(part, standing, wanted, is_told)
        # A permission in a file or beside a ban only marks the ban's edge.
        if checks and (checks[0].kind != "permit" or (is_told and is_first)):
            found += checks
            standing = replace(standing, lead="")
        elif clauses.is_exception(part) and not (is_first and fits("exceptions|exception handling", part)):
            return []
        elif is_first and not is_last and not _is_order(part):
            standing = label
        else:
            standing = _after(part, standing)
            found += _left(part)
    if any(check.kind == "never_run" and check.other for check in found):
        found = [check for check in found if check.kind != "only_manager"]
    found = [REST if _is_a_field(check, wanted) else check for check in found]
    return [] if any(_is_wanted_too(check, wanted) for check in found) else found


def _offered(parts: list[str], standing: Standing) -> list[str]:
    """What the sentence says to use. Under "Never:", that is not the X of a plain "use X"."""
    if parts and standing.lead.startswith(("never", "ask")) and not has("instead|not", parts[0]):
        parts = parts[1:]
    return [name for part in parts for order in _orders(clauses.readings(part)[0], True) if (name := _wanted(order))]


def _is_order(part: str) -> bool:
    words = moods.trimmed(part)
    return " " in words and bool(moods.mood_of(words)[0] or bans.verb_of(words)[0] or has("keep|be|prefer", words))


def _after(part: str, standing: Standing) -> Standing:
    """A clause that was not understood may set the scene for the next: "use yarn in docs/, and never npm"."""
    is_case = has("if|when|while|during", part) or (_wanted(part) and has("in|inside|on", part))
    is_part = not is_general(moods.trimmed(part)) if _wanted(part) else has("in|from|for|inside", part)
    return narrowed(replace(standing, lead=""), is_conditional=bool(is_case), is_about_a_part=is_part)


def _left(part: str) -> list[ChatCheck]:
    """The hint for a clause that no check covers. A reason or an alternative needs none."""
    words = moods.trimmed(part)
    is_order = _is_order(part) or not unmasked(words).isascii()
    is_aside = clauses.is_reason(words) or any(map(_wanted, _orders(words, True))) or fits(rf"{SPAN}.*", words)
    return [ChatCheck("hint", unmasked(words))] if is_order and not is_aside else []


def _orders(clause: str, is_told: bool) -> list[str]:
    clause = moods.trimmed(clause)
    return chinese.in_english(clause) or rephrased(clause, may_prefer=is_told)


def _wanted(order: str) -> str:
    """What "use X instead" names."""
    found = fits(r"(?:(?:always|only|instead,?|must) )*(?:use|prefer|(?=.* instead$)run) (.+?)(?: instead)?", order)
    if not found:
        return ""
    name = found[1]
    while shorter := peeled(name, Provisos()):
        name = shorter[0]
    first = re.match(SPAN, name)
    return first[0] if first else name


def _is_a_field(check: ChatCheck, wanted: list[str]) -> bool:
    """In "use `order.total`, not `order.sum`", `order` stands for a sort of value, whatever the code calls it."""
    owner = check.subject.rpartition(".")[0]
    is_variable = spans.is_local_name(check) and owner[:1].islower()
    return is_variable and any(unmasked(name).strip("`").startswith(f"{owner}.") for name in wanted)


def _is_wanted_too(check: ChatCheck, wanted: list[str]) -> bool:
    """Whether the check would refuse the very thing that the sentence offers in its place."""
    if check.kind not in ("never_run", "never_code"):
        return False
    offered = [unmasked(name) for name in wanted if subjects.command(name, is_run=True) != (check.other or 0)]
    return any(
        re.search(rf"(?<![\w-]){re.escape(check.subject.removesuffix('()'))}(?![\w-])", name) for name in offered
    )


def _clause(part: str, standing: Standing, wanted: list[str], is_told: bool) -> list[ChatCheck]:
    offered = (subjects.command(name, is_run=not name.startswith("`") or " " in unmasked(name)) for name in wanted)
    given = replace(standing.provisos, instead=next(filter(None, offered), ""))
    for reading in clauses.readings(part):
        orders = _orders(reading, is_told)
        checks = _order(
            orders[-1], standing if orders == [moods.trimmed(reading)] else replace(standing, lead=""), given
        )
        if standing.about and checks[:1] == [ChatCheck("never_construct", EMOJI)] and not has("code|anywhere", part):
            checks[0] = ChatCheck("message_without", EMOJI, standing.about)
        checks = [REST if _is_too_wide(check, standing) else check for check in checks]
        if any(check != REST for check in checks):
            return checks
    asides = [check for ban in clauses.bracketed_bans(part) for check in _order(ban, Standing(), Provisos())]
    general = [check for check in asides if check.kind in _GENERAL]
    return [*general, REST] if general else []


def _is_too_wide(check: ChatCheck, standing: Standing) -> bool:
    if standing.is_about_a_part and check.kind in _OF_A_PART:
        return not check.other and not check.subject.startswith("as ")
    return standing.is_about_a_task and check.kind in _OF_A_TASK


def _order(order: str, standing: Standing, given: Provisos) -> list[ChatCheck]:
    # "Before committing run X" has no comma to be cut at.
    if front := fits(
        r"((?:before|after|when|once) .+?),? ((?:please |always |you must )*(?:run|make sure|ensure) .+)", order
    ):
        order = f"{moods.trimmed(front[2])} {front[1]}"
    mood, rest = moods.mood_of(order)
    if checks := conventions.agreed(order, given, is_firm=False) if mood == "never" else []:
        return checks
    if not mood and standing.lead and not has("instead|only|must|should", order):
        mood, rest = moods.mood_of(rephrased(f"{standing.lead} {order}", may_prefer=False)[-1])
    if mood in ("never", "ask before"):
        if standing.topic and (
            bare := fits(
                r"((?:manually |directly )?(?:edit|modify|touch|change|commit|hand-edit))"
                r"(?: (?:it|them|(?:this|these|those)(?: files?| directory| folder| package)?))?((?: by hand| manually"
                r"| directly)?)",
                rest,
            )
        ):
            rest = f"{bare[1]} {standing.topic}{bare[2]}"
        is_made = standing.is_generated and bans.verb_of(without("^(?:manually|directly) ", rest))[0] == "edit"
        # A ban under "Before committing" is not lifted afterwards.
        given = replace(given, moments=(), consent=given.consent or mood != "never", by_hand=given.by_hand or is_made)
        return bans.banned(rest, given)
    is_firm = mood == "always"
    if standing.topic and (bare := fits(r"(?:run(?: this| it)?|(pass)) ((?:before|after) .+)", rest)):
        rest = f"{standing.topic} must pass {bare[2]}" if bare[1] else f"run {standing.topic} {bare[2]}"
    checks = duties.demanded(rest, given, is_firm=is_firm) or conventions.agreed(rest, given, is_firm=is_firm)
    if not checks and (checks := conventions.named(order)) and has("and", order):
        return [*checks, REST]
    return checks
