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

from anneal.features.repairs.failures import Failure, failure_in
from anneal.features.repairs.fixes import Fix
from anneal.runtime.embeddings import DEFAULT_MODEL, embedder

DIMENSIONS = 384
TERMS = 48  # kept for a fix
MEANING = 0.5  # the embedding's share of a score
_ENTRY = np.dtype([("vector", "i1", DIMENSIONS), ("terms", "<u4", TERMS)])

Part = NDArray[Any]
"""A part of the index: one record whose fields are whole arrays, so that a file of it can be mapped into memory."""

log = logging.getLogger("anneal")


class FailureQuery(NamedTuple):
    vector: NDArray[np.float32]
    terms: list[int]


@cache
def _embedder() -> Callable[[str], Any]:
    try:
        return embedder(DEFAULT_MODEL)
    except Exception as error:  # a missing extra, or anything that a download can raise
        log.warning("repairs will be found by their terms alone, without the embedding model: %s", error)
        return lambda text: np.zeros(DIMENSIONS)


def query_for(failure: Failure, paths: Sequence[str] = (), names: Sequence[str] = ()) -> FailureQuery:
    stems = [PurePosixPath(path).stem for path in (*paths, *(path for path, _ in failure.frames[-6:]))]
    terms = (*failure.errors[:4], *stems, *names, *failure.names)
    hashed = dict.fromkeys(crc32(term.lower().encode()) or 1 for term in terms)  # 0 pads an entry
    return FailureQuery(np.asarray(_embedder()(failure.gist), np.float32), list(hashed))


def entry_for(fix: Fix) -> str:
    """What the index keeps of a fix, as text. Its terms include the files and the names that it touched."""
    query = query_for(failure_in(fix.problem), fix.paths, failure_in(fix.diff).names[: TERMS // 3])
    entry = np.zeros((), _ENTRY)
    entry["vector"] = np.round(query.vector * 127 / (np.abs(query.vector).max() or 1))
    entry["terms"][: min(TERMS, len(query.terms))] = query.terms[:TERMS]
    return b64encode(entry.tobytes()).decode()


def part_of(stored: Iterable[Sequence[Any]]) -> Part:
    """From the number of each fix, that of its experience, and its entry. Sorted terms make an inverted index."""
    stored = list(stored)
    entries = np.frombuffer(b"".join(b64decode(entry) for _, _, entry in stored), _ENTRY)
    vectors, terms = entries["vector"].astype(np.float32), entries["terms"].ravel()
    order = np.argsort(terms)[np.count_nonzero(terms == 0) :]
    columns = {
        "last": np.array(stored[-1][0] if stored else 0, np.int64),
        "owners": np.array([owner for _, owner, _ in stored], np.int64),
        "vectors": vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1),
        "terms": terms[order],
        "holders": (order // TERMS).astype(np.uint32),
    }
    part = np.zeros((), [(name, column.dtype, column.shape) for name, column in columns.items()])
    for name, column in columns.items():
        part[name] = column
    return part


def nearest(
    parts: Sequence[Part],
    query: FailureQuery,
    count: int,
    among: Collection[int] | None = None,
    but: Collection[int] = (),
) -> dict[int, float]:
    """The nearest experiences, best first, each with the score of its nearest fix, which is at most 1."""
    owners = np.concatenate([part["owners"] for part in parts])
    # Unlike `@`, einsum starts no threads, which gain nothing where memory is the limit.
    meaning = np.concatenate([np.einsum("ij,j", part["vectors"], query.vector) for part in parts])
    overlap = _overlap(parts, query.terms, len(owners))
    scores = MEANING * meaning + (1 - MEANING) * overlap if query.vector.any() else overlap
    allowed = ~np.isin(owners, list(but)) & (True if among is None else np.isin(owners, list(among)))
    scores = np.where(allowed, scores, -np.inf)
    found: dict[int, float] = {}
    while len(found) < count and len(scores) and scores[best := scores.argmax()] > -np.inf:
        found[int(owners[best])] = float(scores[best])
        scores[owners == owners[best]] = -np.inf
    return found


def _overlap(parts: Sequence[Part], terms: list[int], total: int) -> NDArray[Any]:
    """The share of the query's terms that each fix has, where a rare term counts for more."""
    wanted = np.array(terms, np.uint32)
    spans = [[np.searchsorted(part["terms"], wanted, side) for side in ("left", "right")] for part in parts]
    weights = np.log1p(total / np.maximum(sum(ends - starts for starts, ends in spans), 1))
    shares = [np.zeros(len(part["owners"])) for part in parts]
    for part, share, (starts, ends) in zip(parts, shares, spans, strict=True):
        for start, end, weight in zip(starts, ends, weights, strict=True):
            share[part["holders"][start:end]] += weight
    return np.concatenate(shares) / float(weights.sum() or 1)
