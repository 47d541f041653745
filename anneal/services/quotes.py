"""What must go from the provenance of patches when episodes, or a text, are erased."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from anneal.conditions.values import text_values
from anneal.model.versions import Provenance, Version
from anneal.services.episodes import trajectory
from anneal.services.proposals import EDITED
from anneal.services.sought_text import SoughtText
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import corrections, episodes, patches
from anneal.store.erasure import ERASED


def origins_without(
    tx: WorkspaceTransaction, ids: Collection[str], sought: SoughtText | None, *, whole: bool
) -> list[tuple[Version, Provenance]]:
    """The versions whose provenance must change, each with what is left. Only quotes go, unless it is the `whole`."""
    taken, changed = _taken_from(tx, ids), []
    for version in patches.having(tx) if taken or sought else ():
        origin, gone = version.provenance, taken.get(version.key, ())
        kept = [quote for quote in origin.quotes if quote not in gone and not (sought and sought.is_in(quote))]
        if len(kept) < len(origin.quotes):
            origin = replace(origin, quotes=kept)
        if sought and whole:
            origin = _without_text(origin, sought)
        if origin != version.provenance:
            changed.append((version, origin))
    return changed


def _without_text(origin: Provenance, sought: SoughtText) -> Provenance:
    """That it rests on episodes, and that a person has edited it, still count for how it is checked and learned."""
    if sought.is_in(origin.note):
        origin = replace(origin, note=f"{EDITED} {ERASED}" if str(origin.note).startswith(EDITED) else ERASED)
    if sought.is_in(origin.episodes):
        origin = replace(origin, episodes=[ERASED if sought.is_in(id) else id for id in origin.episodes])
    if sought.is_in(origin.alternatives):
        origin = replace(origin, alternatives=[each for each in origin.alternatives if not sought.is_in(each)])
    return origin


def store_origins(tx: WorkspaceTransaction, changed: Collection[tuple[Version, Provenance]]) -> None:
    for version, origin in changed:
        patches.erase_provenance(tx, version, origin)


def _taken_from(tx: WorkspaceTransaction, ids: Collection[str]) -> dict[str, set[str]]:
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
        yield from text_values(what.result if kind == "result" else what)
