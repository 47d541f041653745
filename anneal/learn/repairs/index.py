"""Finding the fixes whose problems are nearest to a failure: by meaning, and by error types, paths and names."""

import logging
from base64 import b64decode, b64encode
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from anneal.learn.repairs.failures import Failure, failure_in
from anneal.learn.repairs.fixes import Fix
from anneal.runtime.embeddings import DEFAULT_MODEL, embedder

DIMENSIONS = 384
TERMS = 48  # kept for a fix
BUCKETS = 1 << 20  # terms are hashed to these, and 0 is none
MEANING = 0.5  # the embedding's share of a score
_ENTRY = np.dtype([("vector", "i1", DIMENSIONS), ("terms", "<u4", TERMS)])
ROW = np.dtype([("fix", "<i8"), ("experience", "<i8"), ("vector", "<f4", DIMENSIONS), ("terms", "<u4", TERMS)])

Rows = NDArray[Any]
log = logging.getLogger("anneal")


class Query(NamedTuple):
    vector: NDArray[np.float32]
    terms: list[int]


@cache
def _embedder() -> Callable[[str], Any]:
    try:
        return embedder(DEFAULT_MODEL)
    except Exception as error:  # a missing extra, or anything that a download can raise
        log.warning("repairs will be found by their terms alone, without the embedding model: %s", error)
        return lambda text: np.zeros(DIMENSIONS)


def query_for(failure: Failure, paths: Sequence[str] = (), names: Sequence[str] = ()) -> Query:
    stems = [PurePosixPath(path).stem for path in (*paths, *(path for path, _ in failure.frames[-6:]))]
    terms = (*failure.errors[:4], *stems, *names, *failure.names)
    hashed = dict.fromkeys(crc32(term.lower().encode()) % (BUCKETS - 1) + 1 for term in terms)
    return Query(np.asarray(_embedder()(failure.gist), np.float32), list(hashed))


def entry_for(fix: Fix) -> str:
    """What the index keeps of a fix, as text. Its terms include the files and the names that it touched."""
    query = query_for(failure_in(fix.problem), fix.paths, failure_in(fix.diff).names[: TERMS // 3])
    entry = np.zeros((), _ENTRY)
    entry["vector"] = np.round(query.vector * 127 / (np.abs(query.vector).max() or 1))
    entry["terms"][: min(TERMS, len(query.terms))] = query.terms[:TERMS]
    return b64encode(entry.tobytes()).decode()


def rows_of(stored: Iterable[Sequence[Any]]) -> Rows:
    """From the number of each fix, that of its experience, and its entry."""
    stored = list(stored)
    entries = np.frombuffer(b"".join(b64decode(entry) for _, _, entry in stored), _ENTRY)
    rows = np.zeros(len(stored), ROW)
    rows["fix"], rows["experience"] = [row[0] for row in stored], [row[1] for row in stored]
    vectors = entries["vector"].astype(np.float32)
    rows["vector"] = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
    rows["terms"] = entries["terms"]
    return rows


def nearest(
    parts: Sequence[Rows], query: Query, count: int, among: Collection[int] | None = None, but: Collection[int] = ()
) -> dict[int, float]:
    """The nearest experiences, best first, each with the score of its nearest fix, which is at most 1."""
    owners = np.concatenate([rows["experience"] for rows in parts])
    meaning = np.concatenate([rows["vector"] @ query.vector for rows in parts])
    overlap = _overlap(parts, query.terms, len(owners))
    scores = MEANING * meaning + (1 - MEANING) * overlap if query.vector.any() else overlap
    allowed = ~np.isin(owners, list(but)) & (True if among is None else np.isin(owners, list(among)))
    scores = np.where(allowed, scores, -np.inf)
    found: dict[int, float] = {}
    while len(found) < count and len(scores) and scores[best := scores.argmax()] > -np.inf:
        found[int(owners[best])] = float(scores[best])
        scores[owners == owners[best]] = -np.inf
    return found


def _overlap(parts: Sequence[Rows], terms: list[int], total: int) -> NDArray[Any]:
    """The share of the query's terms that each row has, where a rare term counts for more."""
    wanted = np.zeros(BUCKETS, np.int16)
    wanted[terms] = np.arange(1, len(terms) + 1)
    marks = np.concatenate([wanted[rows["terms"]] for rows in parts]).ravel()
    hits = np.flatnonzero(marks != 0)
    frequency = np.bincount(marks[hits], minlength=len(terms) + 1)
    weights = np.log1p(total / np.maximum(frequency, 1))
    return np.bincount(hits // TERMS, weights[marks[hits]], total) / (weights[1:].sum() or 1)
