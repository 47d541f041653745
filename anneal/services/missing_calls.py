"""A correction one step past the last call says that a call is missing at the end, also once the episode goes on."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from anneal.services.episodes import trajectory
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import corrections, episodes
from anneal.store.corrections import Removal


@contextmanager
def kept_at_the_end(tx: WorkspaceTransaction, ids: Collection[str]) -> Iterator[None]:
    """Around storing longer records under these ids. Left where it is, such a correction would replace the next call.

    It moves to the new end, or is withdrawn if the agent has gone on to call what was missing.
    """
    waiting = corrections.past_the_last_call(tx, ids)
    yield
    for id, correction, author, *_ in waiting:
        if not episodes.known(tx, [wrong := str(correction.wrong)]):
            continue
        calls = trajectory(tx, wrong).calls
        if not (later := calls[correction.step :]):
            continue
        corrections.remove_outdated(tx)
        if {call.tool for call in correction.instead or ()} <= {call.tool for call in later if not call.error}:
            corrections.remove(tx, Removal(id, "withdrawn"))
        else:
            moved = corrections.add(tx, correction.model_copy(update={"step": len(calls)}), author)
            corrections.remove(tx, Removal(id, "edited", moved))
