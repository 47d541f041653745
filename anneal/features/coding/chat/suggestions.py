"""For a sentence that stays a hint, a wording that would be a check."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.detector import MAX_SENTENCE
from anneal.features.coding.chat.forms import checks_in
from anneal.features.coding.chat.reading import bans, clauses, moods
from anneal.features.coding.chat.reading.markup import fits, has, plain, unmasked
from anneal.features.coding.chat.reading.standing import Standing, within

# Where the sentence names nothing that can be checked, the reader is shown the form, to fill in.
_BY_TOPIC = {
    r"(?:never|do not) .*(?:edit|modify|touch)\w* .*generated.*": "Never edit `generated/` by hand",
    r"(?:never|do not|no|avoid) .*\b(?:dependenc|librar)\w+.*": "Ask before adding a dependency",
    r"keep .*\bfiles\b.*\b(?:small|short)\b.*|(?:avoid|no) (?:large|long|huge) files.*": "Keep files under 500 lines",
    r"(?:never|do not) .*rewrite .*history.*": "Never force-push",
    r"(?:never|do not) .*destructive git .*": "Never run `git reset --hard`, `git clean -f` or `git push --force`",
    r"(?:always )?(?:test|verify) (?:all |your )*(?:changes|work|code).*": "Run the tests before finishing",
}


def suggestion(sentence: str, under: Sequence[str] = ()) -> str | None:
    """It may say more than the sentence does, as it leaves out a proviso that no check can see. None is made up."""
    if len(sentence) > MAX_SENTENCE or any(check.kind != "hint" for check in checks_in(sentence, under)):
        return None
    lead = within(Standing(), plain(under[-1][:MAX_SENTENCE])).lead if under else ""
    for clause in clauses.clauses(plain(sentence).lstrip("✗✓ ")):
        for wording in map(unmasked, _wordings(moods.trimmed(clauses.readings(clause)[-1]), lead)):
            checks = checks_in(wording)
            # Words that are a check on their own were held back by what stands around them, and that still holds.
            if wording.lower() == unmasked(moods.trimmed(clause)).lower():
                continue
            if checks and all(check.kind not in ("hint", "permit") for check in checks):
                return wording[0].upper() + wording[1:]
    return None


def _wordings(clause: str, lead: str) -> Iterator[str]:
    mood, rest = moods.mood_of(clause)
    if not mood and lead:
        mood, rest = moods.mood_of(f"{lead} {clause}")
    if soft := fits(r"(?:try to avoid|try not to|minimi[sz]e|limit) (.+)", clause):
        mood, rest = "never", soft[1]
    if liked := fits(r"(?:prefer|use) (.+?),? (?:over|to|instead of|rather than|not) (.+)", rest):
        yield from (f"use {_heads(liked[1])[-1]} instead of {head}" for head in _heads(liked[2]))
    if mood in ("never", "ask before") and rest and not has("directly|by itself", rest):
        verb, _ = bans.verb_of(rest)
        for head in _heads(rest):
            act = head[0].lower() + head[1:] if verb else f"use {head}"
            if bans.verb_of(act)[1] or verb == "force-push":
                # An exception that no check can see is best left to the person.
                if mood == "ask before":
                    yield f"ask before {act}"
                    continue
                ban = f"{'avoid' if act.split()[0].endswith('ing') else 'never'} {act}"
                yield from [f"{ban} without asking"] * (head != rest)
                yield ban
    elif (run := fits(r"run (.+)", rest)) and mood in ("", "always") and (mood or has("before|after", rest)):
        moment = "committing" if has(r"commit\w*", rest) else "finishing"
        yield from (
            f"run {head} before {moment}"
            for head in _heads(run[1])
            if not has("before", rest) or has(r"commit\w*", rest)
        )
    elif named := fits(rf"(?:this \w+ |we )?uses? `?({subjects.MANAGERS})`?(?: .*)?", unmasked(clause)):
        yield f"use {named[1]} only"
    yield from (wording for topic, wording in _BY_TOPIC.items() if fits(topic, clause))


def _heads(phrase: str) -> list[str]:
    """The phrase, and then its beginnings that stop before one of its first three provisos."""
    cuts = re.finditer(rf"(?i),? (?:{subjects.NARROWING})\b", phrase)
    return [phrase, *reversed([phrase[: cut.start()] for cut in islice(cuts, 3)])]
