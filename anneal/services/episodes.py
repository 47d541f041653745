"""Labelling and reading episodes."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from anneal.model.trajectory import Trajectory, trajectory_of
from anneal.services import labels
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import episodes

SHOW_EVERY = 200


def label(tx: WorkspaceTransaction, id: str, outcome: str | None) -> str | None:
    """Set an episode's outcome, or with None or `none` take it off. Returns the outcome as stored.

    It is logged, and no later ingest changes it.
    """
    return labels.by_person(tx, id, outcome)


def add(tx: WorkspaceTransaction, new: Sequence[dict[str, Any]]) -> None:
    """Store episodes under ids that are not in use. Unlike `ingest`, this neither checks nor masks them."""
    episodes.add(tx, new)


def count(tx: WorkspaceTransaction) -> int:
    return episodes.count(tx)


def as_stored(tx: WorkspaceTransaction, id: str) -> dict[str, Any]:
    return episodes.get(tx, id)


def trajectory(tx: WorkspaceTransaction, id: str) -> Trajectory:
    return trajectory_of(episodes.get(tx, id), tx.settings.error_pattern)


def trajectories(tx: WorkspaceTransaction) -> Iterator[Trajectory]:
    total = episodes.count(tx)
    for done, body in enumerate(episodes.bodies(tx)):
        if done % SHOW_EVERY == 0:
            tx.progress("Reading episodes", done, total)
        yield trajectory_of(json.loads(body), tx.settings.error_pattern)
