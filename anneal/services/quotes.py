"""Which of the words that patches quote must go when episodes are erased."""

from collections.abc import Collection, Iterator
from typing import Any

from anneal.services.episodes import trajectory
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import corrections, episodes, patches


def taken_from(tx: WorkspaceTransaction, ids: Collection[str]) -> dict[str, set[str]]:
    """By version, its quotes of what was said in these episodes or noted about them. The policy's words are not."""
    quoting = [version for version in patches.having(tx) if version.provenance.quotes] if ids else []
    if not quoting:
        return {}
    ids, stored, removed = set(ids), corrections.every(tx), corrections.removals(tx)
    going = {row.id: row.correction for row in stored if {row.correction.wrong, row.correction.right} & ids}
    notes = [_plain(correction.note) for correction in going.values() if correction.note]
    staying = [_plain(row.correction.note) for row in stored if row.correction.note and row.id not in going]
    found = {}
    for version in quoting:
        origin = version.provenance
        cited = episodes.known(tx, ids.intersection(origin.episodes))
        said = [_plain(text) for id in cited for text in _said_in(tx, id)]
        # The note of a correction that was withdrawn or edited is gone, so any quote may be from it.
        untraceable = cited and removed.keys() & origin.corrections
        own_notes = notes if cited or going.keys() & origin.corrections else []
        found[version.key] = {
            quote
            for quote in origin.quotes
            if any(_plain(quote) in text for text in (*own_notes, *said))
            or any(note and note in _plain(quote) for note in own_notes)
            or (untraceable and not any(_plain(quote) in note for note in staying))
        }
    return found


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _said_in(tx: WorkspaceTransaction, id: str) -> Iterator[str]:
    for kind, what in trajectory(tx, id).events:
        yield from _texts(what.result if kind == "result" else what)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
