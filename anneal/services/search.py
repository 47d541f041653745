"""Finding episodes and patches by what their pages show: by words in any order, letter case and script."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from anneal.errors import InputError
from anneal.model.passages import Excerpt, episode_passages, excerpt, patch_passages
from anneal.model.trajectory import text_of
from anneal.model.versions import Version
from anneal.model.words import indexed_words, is_among, query_words
from anneal.services.handovers import waits
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import listings

MAX_QUERY = 500
OUTCOMES = ("success", "failure", "none")


@dataclass(frozen=True)
class FoundEpisode:
    summary: dict[str, Any]
    is_named: bool
    """The query is its id, or that of another attempt of its run."""
    asked: str
    """What the user said first."""
    excerpt: Excerpt | None

    def to_data(self) -> dict[str, Any]:
        data = {name: value for name, value in self.summary.items() if name != "seq"}
        return data | {"excerpt": self.excerpt and str(self.excerpt)}


@dataclass(frozen=True)
class FoundEpisodes:
    episodes: list[FoundEpisode]
    """One page of them."""
    total: int
    tally: Counter[str]
    """How many match with each outcome, whichever was asked for."""
    unrecorded: list[dict[str, Any]]
    """Runs with this very id of which only a hand-over to a person has been reported."""


def _cleaned(query: str) -> str:
    if len(query := query.strip()) > MAX_QUERY:
        raise InputError(f"a search takes at most {MAX_QUERY} characters", hint="give a few of the words")
    return query.replace("\0", " ").encode(errors="replace").decode()


def find_episodes(
    tx: WorkspaceTransaction, query: str = "", *, outcome: str | None = None, limit: int, skip: int = 0
) -> FoundEpisodes:
    """First those that the query names, in any process; then this process's that have all its words, newest first.

    The outcome `none` finds those that have none.
    """
    if outcome and outcome not in OUTCOMES:
        raise InputError(f"there is no outcome {outcome!r}", hint="give success, failure or none")
    words = query_words(query := _cleaned(query))
    named = listings.named(tx, query) if query else []
    seqs = {row["seq"] for row in named}
    others = Counter(listings.episode_tally(tx, words, seqs) if words or not query else {})
    first = [row for row in named if not outcome or outcome == (row["outcome"] or "none")]
    total = len(first) + (others[outcome] if outcome else others.total())
    rows = first[skip : skip + limit]
    if (wanted := min(limit, total - skip) - len(rows)) > 0:
        rows += listings.episode_page(tx, words, seqs, outcome=outcome, limit=wanted, skip=max(0, skip - len(first)))
    return FoundEpisodes(
        [_found(tx, row, row["seq"] in seqs, words) for row in rows],
        total,
        others + Counter(row["outcome"] or "none" for row in named),
        _unrecorded(tx, query, named) if query and not skip and outcome in (None, "", "none") else [],
    )


def _found(tx: WorkspaceTransaction, row: dict[str, Any], is_named: bool, words: Sequence[str]) -> FoundEpisode:
    stored = listings.contents(tx, row["seq"])
    episode, decisions = json.loads(stored.body), json.loads(stored.decisions or "[]")
    asked = next((text_of(m.get("content")) for m in episode["messages"] if m["role"] == "user"), "")
    shown = excerpt(episode_passages(episode, decisions), words) if words and not is_named else None
    return FoundEpisode(row | {"waiting": bool(decisions) and waits(stored, episode)}, is_named, asked, shown)


def _unrecorded(tx: WorkspaceTransaction, id: str, named: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The latest hand-over in each process that has no episode of the run."""
    recorded = {row["process"] for row in named}
    latest = {alert["process"]: alert for alert in reversed(listings.handovers(tx, id))}
    return [
        {"id": id, "process": process, "reason": alert["body"].get("reason"), "stored_at": alert["stored_at"]}
        for process, alert in latest.items()
        if process not in recorded
    ]


def find_patches(versions: Iterable[Version], query: str) -> list[Version]:
    """First the patch that the query names, then those that have all its words.

    Patches are few, and their wording is derived and not stored, so they are matched here and not in the index.
    """
    if not (query := _cleaned(query)):
        return list(versions)
    words, named, others = query_words(query), [], []
    for version in versions:
        if query in (version.id, version.key):
            named.append(version)
        elif words:
            indexed = _words_of(tuple(text for _, text in patch_passages(version)))
            others += [version] if all(is_among(word, indexed) for word in words) else []
    return named + others


_words_of = lru_cache(maxsize=16384)(indexed_words)


def patch_excerpt(version: Version, query: str) -> Excerpt | None:
    return excerpt(patch_passages(version), query_words(query))
