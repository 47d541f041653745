"""Long writes, made in turns so short that an emergency does not notice them."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import TypeVar

from anneal.services.workspace import WorkspaceTransaction

Part = TypeVar("Part")
Writing = Callable[[], AbstractContextManager[WorkspaceTransaction]]

TURN_SECONDS = 0.05
BATCH_ITEMS = 100
BATCH_BYTES = 2**19


def in_turns(writing: Writing, parts: Iterable[Part], work: Callable[[WorkspaceTransaction, Part], object]) -> None:
    """Do `work` on each part, and commit every `TURN_SECONDS`. Writers that are waiting go between two turns.

    Each part must be quick to fetch and to do, and leave the workspace sound if the rest never follow.
    """
    left = iter(parts)
    for first in left:
        with writing() as tx:
            end = time.monotonic() + TURN_SECONDS
            work(tx, first)
            if time.monotonic() < end:
                for part in left:
                    work(tx, part)
                    if time.monotonic() >= end:
                        break


def batches(
    items: Iterable[Part], size_of: Callable[[Part], int], max_items: int = BATCH_ITEMS, max_size: int = BATCH_BYTES
) -> Iterator[list[Part]]:
    """The items in order, in lists that are few and small enough to be one part of a turn."""
    batch, size = list[Part](), 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) >= max_items or size >= max_size:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
