"""Learning what the agent must not say."""

from anneal.conditions import tree as c
from anneal.learn.evidence.moments import REPLY, Case, Evidence
from anneal.learn.priors.note import Note
from anneal.learn.search.cover import Candidate

MOST_STOPPED = 0.02  # of the good replies; words that are more common than this are not what the note forbids


def forbidden_words(case: Case, evidence: Evidence) -> Candidate | None:
    """The phrases that a note quotes or repeats from the wrong run's replies, and that right replies do without."""
    note, replies = Note(case.note), [str(moment.facts.reply) for moment in case.moments]
    good = [moment for moment in evidence.calls_of(REPLY) if moment.good and moment.counts_after(case.since)]
    said = [(str(moment.facts.reply).lower(), moment.firm) for moment in good]

    def is_rare(phrase: str) -> bool:
        uses = [firm for text, firm in said if phrase in text]
        return not any(uses) and len(uses) <= MOST_STOPPED * len(said)

    phrases = list(filter(is_rare, note.phrases_in(replies)))
    is_quoted = bool(phrases) and phrases[0] in map(str.lower, note.quoted)
    if not (phrases and "forbid" in note.cues and (is_quoted or ("say" in note.cues and len(phrases) == 1))):
        return None
    tests = [c.Compare("in", c.Const(phrase), c.Apply("lower", (c.Fact("reply"),))) for phrase in phrases]
    when = c.Or(tuple(tests)) if len(tests) > 1 else tests[0]
    return Candidate(REPLY, (when,), False, 0, {case: 1.0}, is_stated=True, quotes=[case.note])
