"""Code that a sentence rejects, wherever it says so: "use X, never Y", "no raw colours (Y)", "Y is banned".

The forms read a clause from its first word to its last. This looks outward from the word that rejects: what follows it
is the thing, and the words around may name places. Any that could narrow the ban in another way leave it a hint.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.reading import clauses, code, headers, moods, spans
from anneal.features.coding.chat.reading.bans import REST
from anneal.features.coding.chat.reading.markup import SPAN, fits, has, unmasked, unquoted, without
from anneal.features.coding.chat.reading.provisos import MESSAGES, UNSEEN, Provisos, proviso
from anneal.features.coding.chat.reading.standing import Standing
from anneal.features.coding.checking.additions import places
from anneal.features.coding.checking.constructs import CHARACTERS, STYLING
from anneal.features.coding.checking.languages import ending_of, meant_and_exempt

_VERB = (
    r"use|using|call|calling|write|add|introduce|import(?: anything)?(?: from)?|depend on|reach for|hard-?code|read"
    r"|access"
)
_REJECTS = re.compile(
    r"(?i)(?<![\w-])(?:(?:(?:must|should|may|do|does) (?:not|never)|never|cannot|avoid)(?: ever| directly)? "
    rf"(?P<verb>{_VERB})(?: or (?:{_VERB}))?|(?:no|never) (?:imports? (?:from|of)|dependency on)"
    r"|(?P<word>never|not|no|avoid|instead of|rather than)(?: (?:directly )?(?P<from>from))?) "
)
_BANNED = (
    r"(.+?) (?:is|are) (?:\w+ly )?(?:banned|forbidden|prohibited|disallowed|deprecated|not allowed|not permitted)\b(.*)"
)
# These are written as proper names, and imported in lower case.
_FRAMEWORKS = r"streamlit|tauri|react|vue|electron|express|fastapi|django|flask|sqlalchemy|pydantic|pandas|tokio|axum"
_CONFINED = (
    rf"(?:(?P<verb>{_VERB}) )?(?P<thing>{SPAN})(?: (?:is|are|may be|must be))?(?: (?:allowed|used|read|called"
    r"|(?P<imported>imported)))? only (?:in|inside|from|within) (?P<home>.+)",
    rf"only (?P<home>.+?) (?:may|can|should) (?P<verb>{_VERB}) (?P<thing>{SPAN}|{_FRAMEWORKS})(?: directly)?",
    rf"(?P<thing>{SPAN}|{_FRAMEWORKS}) belongs in (?P<home>.+) and nowhere else",
)
_FILLER = r"(?:(?:the|an?|any|raw|bare|plain|native|direct|legacy|old|deprecated|html|built-in|ad-hoc|intrinsic) )*"
_FUNCTIONS_ONLY = r"(?:use )?(?:react )?function(?:al)? components only"
_NOUN = (
    r"(?: (?:tags?|elements?|calls?|statements?|class(?:es)?|decorators?|annotations?|macros?|imports?|apis?|code))?"
)
_THING = rf"{_FILLER}(?:{SPAN}{_NOUN}|(?:{code.NAMED_CONSTRUCTS})(?![\w-]))"
_THINGS = rf"(?i){_THING}(?:(?:,? (?:or|and|nor) |, (?:no )?| ?/ ?){_THING})*"
_SORT = r"(?i)(?:[\w/-]+ ){1,4}?(?:\((?:(?:e\.g\.|like|such as),? )?|(?:like|such as) )(?=`)"
_FOLDERS = (
    r"core|domain|blocks|components|pages|routes|controllers|handlers|services|models|views|hooks|stores|features"
    r"|repositories|infrastructure|adapters"
)
_SCENE = r"if|when|whenever|while|where|unless|during|once|after|before|prefer\w*|consider|try|usually|might|e\.g\."
_NARROWING = rf"{subjects.NARROWING}|here|there|this|these|its|their"
_ORDER = r"(?:all [\w -]+ |we )?(?:(?:always|only|must|should) )*(?:use|call|import|write|indent|go(?:es)? through)\b.*"
_FUNCTIONS = {"never_code": "adds_code", "never_match": "adds_match", "never_use": "adds_import"}


class _Rejection(NamedTuple):
    checks: list[ChatCheck]
    things: str
    before: str
    """In its own clause: a subject, or what to use instead."""
    after: str
    is_contrast: bool = False
    """It has no verb, as in "X, not Y"."""
    sort: str = ""
    """What the things are examples of."""


def completed(found: list[ChatCheck], text: str, standing: Standing) -> list[ChatCheck]:
    """What the forms have found, with the bans that they passed over. The sentence stays a hint too."""
    if any(check.kind in ("permit", "never_run", "only_manager", "message_without") for check in found):
        return found
    if re.search(rf"{SPAN} — (?:for|in|on|inside|when|if|while|during) ", text):  # The ban goes on after the dash.
        return [REST if check.kind == "never_code" else check for check in found]
    known = {check.subject.removesuffix("()") for check in found}
    more = [check for check in _rejected(text, standing) if check.subject.removesuffix("()") not in known]
    return [*found, *more, REST] if more else found


def _rejected(text: str, standing: Standing) -> list[ChatCheck]:
    if standing.is_conditional or standing.about or standing.provisos.consent or standing.lead.startswith("ask"):
        return []
    parts = [moods.trimmed(part) for part in clauses.clauses(text)]
    if len(parts) == 1 and not standing.lead.startswith("never") and fits(_FUNCTIONS_ONLY, parts[0]):
        return [ChatCheck("never_construct", "class component")]
    if parts and not any(_narrows(part, is_general=False) for part in parts[:-1]):
        if confined := _confined(parts[-1]):
            return confined
        is_for_all = len(parts) == 1 and not standing.is_about_a_part and not standing.lead.startswith("never")
        if is_for_all and (demanded := headers.demanded(parts[0])):
            return demanded
    if "emoji" in text.lower():  # A rule on code does not reach the documentation anyway.
        text = without(r"[,;] (?:but )?(?:you )?(?:may use|they are \w+|ok|fine|allowed) in doc\w+\b.*", text)
        parts = [moods.trimmed(part) for part in clauses.clauses(text)]
    unplaced = re.sub(rf"(?i)\bexcept (?:in |for )?(?:{SPAN}|tests)", "", text)
    if clauses.is_exception(unplaced):
        return []
    if parts and standing.lead.startswith("never") and re.match(_THINGS, parts[0]):
        parts[0] = f"{standing.lead if ' ' in standing.lead else 'never use'} {parts[0]}"
    if has("deprecated", text) and not has("use|never|not|no", text):
        return []  # It only tells how things stand.
    found: list[ChatCheck] = []
    for at, part in enumerate(parts):
        for each in _rejections(part):
            wanted = [unmasked(span[1:-1]) for span in re.findall(SPAN, text.replace(each.things, ""))]
            placed = (_placed(check, each, parts[:at], wanted, standing) for check in each.checks)
            found += [check for check in placed if check and not any(_hits(check, span) for span in wanted)]
    return found


def _confined(clause: str) -> list[ChatCheck]:
    """As in "read `process.env` only in `src/env.ts`"."""
    for form in _CONFINED:
        if (found := fits(form, clause)) and (homes := subjects.each(found["home"], _package_folder)):
            is_import = has("import|imported|depend", clause) or not unquoted(found["thing"])
            if not has("only from", clause) or not is_import:
                checks = spans.banning(unquoted(found["thing"]) or found["thing"].lower(), is_import=is_import)
                return [_among(check, [], homes) for check in checks]
    return []


def _package_folder(phrase: str) -> str | None:
    name = unquoted(phrase) or ""
    return subjects.path(phrase) or (f"{name}/" if re.fullmatch(r"[a-z]+(?:-[a-z]+)+", name) else None)


def _rejections(clause: str) -> Iterator[_Rejection]:
    if (passive := fits(_BANNED, clause)) and re.fullmatch(_THINGS, passive[1]):
        yield _Rejection(_checks(passive[1], is_import=False), passive[1], "", passive[2])
    for word in _REJECTS.finditer(clause):
        before, rest = clause[: word.start()].rstrip(" ,("), clause[word.end() :]
        is_import = has(r"imports?|depend\w*", word[0]) or bool(word["from"] and has("import", before))
        is_contrast = bool(word["word"]) and not (fits("no|avoid", word["word"]) and not before)
        sort = None if re.match(_THINGS, rest) or is_import else re.match(_SORT, rest)
        if sort and has(_NARROWING, without(r"(?:like|such as) $", sort[0])):
            continue
        rest = rest[sort.end() :] if sort else rest
        if things := re.match(_THINGS, rest):
            checks = _checks(things[0], is_import=is_import or has("imports?", things[0].rpartition("`")[2]))
            if sort:  # Its examples may be of a misuse, as in "no vague names (`getData`)".
                checks = [check for check in checks if check.kind != "never_code" or not check.subject.isalnum()]
            yield _Rejection(checks, things[0], before, rest[things.end() :], is_contrast, sort[0] if sort else "")
        elif is_import and (name := re.match(rf"(?i)(?:{_FRAMEWORKS})\b", rest)):
            yield _Rejection([ChatCheck("never_use", name[0].lower())], name[0], before, rest[name.end() :])
        elif is_import and (folder := re.match(rf"(?i)(?:the )?({_FOLDERS})(?: layer)?(?= directly| in|$)", rest)):
            yield _Rejection([ChatCheck("never_use", f"{folder[1].lower()}/")], folder[0], before, rest[folder.end() :])


def _checks(things: str, *, is_import: bool) -> list[ChatCheck]:
    found = []
    for thing in re.findall(rf"(?i){SPAN}|(?:{code.NAMED_CONSTRUCTS})(?![\w-])", things):
        span = unquoted(thing)
        found += spans.banning(span, is_import=is_import) if span else code.construct(thing)
    return found


def _placed(
    check: ChatCheck, said: _Rejection, earlier: list[str], wanted: list[str], standing: Standing
) -> ChatCheck | None:
    """The check with the places that the sentence names. None if other words may narrow it."""
    is_general = spans.is_wrong_anywhere(check) or check.subject in CHARACTERS
    given = _provisos(said.after, standing.provisos, is_general=is_general)
    if given is None or given.consent or given.moments or given.after or {*MESSAGES, UNSEEN} & set(given.places):
        return None
    meant = [place for place in given.places if place]
    for words in filter(None, [*earlier, said.before]):
        if named := _subject(words):
            if words != said.before and any(map(ending_of, named)) and "*" not in "".join(named):
                return None  # A file that heads an item may be the one to use instead.
            meant += named
        elif words == said.before and not said.is_contrast and not has("and|but", words.split()[-1]):
            return None  # a subject that names no files
        elif _narrows(words, is_general=is_general):
            return None
    is_ordered = any(fits(_ORDER, words) for words in [*earlier, said.before])
    is_bare = not said.before and not earlier
    if said.is_contrast and not (is_ordered or is_bare or (is_general and not has("is|are|has|have", said.before))):
        return None
    if said.is_contrast and spans.is_local_name(check):
        return None
    if standing.is_about_a_part and not meant:
        meant = subjects.each(standing.topic, subjects.path)
        if not meant and (standing.is_about_a_task or not (is_general or check.other.startswith(spans.MARKUP))):
            return None
    if check.subject == "relative import" and not has("imports?|alias(?:es)?", " ".join([*earlier, *said[1:3]])):
        return None
    if check.subject == "tab" and not has(r"spaces?|indent\w*|characters", " ".join([*earlier, *said[1:4]])):
        return None
    if check.subject == "relative import" and any(span.startswith(("@/", "~/")) for span in wanted):
        check = replace(check, other="typescript, javascript")
    # What is wanted is itself made of what is not, in the file where it lives.
    homes = [home for span in wanted if (home := _home(span)) and home not in meant and span not in meant]
    if given.by_hand and not (homes or meant or given.outside or is_general):
        return None
    if "." in given.outside:
        return None
    homes = [] if meant or check.kind == "never_construct" else homes
    return _among(_widened(check, " ".join([*earlier, said.before, said.sort])), meant, [*given.outside, *homes])


def _widened(check: ChatCheck, words: str) -> ChatCheck:
    """Beside "use tokens", one colour of the palette stands for all."""
    is_example = re.fullmatch(STYLING["palette color"], check.bad) and has(
        "tokens?|semantic|(?:raw|hard-?coded) colou?rs?", words
    )
    return ChatCheck("never_construct", "palette color") if is_example else check


def _provisos(after: str, given: Provisos, *, is_general: bool) -> Provisos | None:
    """What the words after the thing say, if all are understood."""
    asides = re.findall(r"\(([^()]*)\)", after)
    if any(has(rf"{_SCENE}|only|in|outside|for", aside) and not has("use", aside) for aside in asides):
        return None
    words = without(r"\([^()]*\)|^,? ?etc\.?|\)|,? including .*|,? (?:use|go through) .*", after).strip(" ,").split()
    while words:
        for end in range(len(words), 0, -1):
            if found := _proviso(" ".join(words[:end]).rstrip(","), given):
                given, words = found, words[end:]
                break
        else:
            return given if is_general and words[0] == "for" and not has(_SCENE, after) else None
    return given


def _proviso(phrase: str, given: Provisos) -> Provisos | None:
    if fits(r"in (?:any|all) files?|in (?:the )?(?:markup|jsx|templates|ui code)|for indent\w+|either", phrase):
        return given
    if fits(r"in (?:the|this) (?:workspace|app)|in code(?:,| or| and) comments", phrase):
        return given
    if fits(r"in code(?:, comments)?,? (?:or|and) (?:docs|documentation)", phrase):
        return replace(given, places=("source code", "markdown"))
    if fits(r"in (?:ui|user-facing|public-facing) (?:copy|text) (?:or|and) docs|in (?:docs|documentation)", phrase):
        return replace(given, places=("markdown",))
    if fits("elsewhere|anywhere else", phrase):  # than in a file that the sentence names
        return replace(given, by_hand=True)
    found = fits(r"(?:in|into|inside|from) (.+)", phrase)
    if found and (folders := subjects.each(found[1], _folder)):
        return replace(given, places=tuple(folders))
    return proviso(phrase, given)


def _folder(phrase: str) -> str | None:
    name = without(r"^(?:(?:the|all|any|code|files|in|under) )+| (?:layer|code|package)$", phrase)
    return f"{name.lower()}/" if fits(_FOLDERS, name) else subjects.path(name)


def _subject(words: str) -> list[str]:
    """The files that a subject or a label names: "`src/core`", "in tests", "core and blocks"."""
    words = without(r"^(?:in|inside|within) |,? (?:use|call) .*", words)
    given = proviso(f"in {words}", Provisos())
    if given and not {*MESSAGES, UNSEEN} & set(given.places):
        return [place or "source code" for place in given.places]
    return subjects.each(without(r" ha(?:s|ve)$", words), _folder)


def _narrows(words: str, *, is_general: bool) -> bool:
    # Where the wanted thing comes from says nothing of where the rule holds.
    words = without(rf"\b(?:from|in|via|through|with) (?:the )?{SPAN}|\bgo(?:es)? through|\([^()]*\)", words)
    words = without(r"\bfor (?:all |any )?(?:logging|imports|icons|styling|everything)\b|^indent with| only$", words)
    return has(_SCENE, words) or has("in|inside|on|outside|within" if is_general else _NARROWING, words)


def _home(span: str) -> str | None:
    if module := re.fullmatch(r"[@~]/([\w/-]+)", span):
        return f"**/{module[1]}*"
    return subjects.path(f"`{span}`") if re.fullmatch(r"[\w./-]+(?:\.(?:[jt]sx?|py|go|rs|rb)|/)", span) else None


def _among(check: ChatCheck, meant: list[str], exempt: list[str]) -> ChatCheck:
    if check.kind == "never_call" and (meant or exempt):
        check = ChatCheck("never_code", f"{check.subject}()", "python")
    own, own_exempt = meant_and_exempt(check.other)
    where = [*(meant or own), *(f"!{name}" for name in [*own_exempt, *exempt])]
    return replace(check, other=", ".join(dict.fromkeys(where)))


def _hits(check: ChatCheck, span: str) -> bool:
    """Whether the check would refuse a span that the sentence does not reject."""
    if check.kind not in _FUNCTIONS:
        return False
    text = f'import "{span}"' if check.kind == "never_use" else f"{span}\n{span}()"
    return any(places(_FUNCTIONS[check.kind], [{"path": "a.ts", "text": text}], check.subject, "*"))
