"""Turning patterns into candidate repairs for one failure, the likeliest first."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath

from anneal.features.repairs.diffs import diff_of
from anneal.features.repairs.failures import Failure, is_test
from anneal.features.repairs.fixes import FileChange
from anneal.features.repairs.matcher import Match, Source, matches
from anneal.features.repairs.patterns import Pattern
from anneal.features.repairs.rewriter import rewritten
from anneal.features.repairs.trees import module_of

MAX_FILES = 8  # parsed for one failure
NEAR = 3  # lines

Texts = Mapping[str, str]
"""The project's Python files, by path."""


@dataclass(frozen=True)
class RepairCandidate:
    experience: str
    change: FileChange

    @property
    def diff(self) -> str:
        return diff_of([self.change])


def candidates(patterns: Sequence[tuple[str, Pattern]], failure: Failure, texts: Texts) -> Iterator[RepairCandidate]:
    """`patterns` come best first, each with its experience. Sites that the failure points at come before others."""
    ranked = []
    for order, (path, lines) in enumerate(_suspects(failure, texts).items()):
        if (source := _source(texts[path])) is None:
            continue
        for rank, (experience, pattern) in enumerate(patterns):
            # Patterns take turns, or one that fits everywhere would use up all the trials.
            for turn, (distance, match) in enumerate(_nearest_first(pattern, source, lines, failure)):
                ranked.append(((distance, turn + rank, order), experience, path, source, match))
    seen = set[FileChange]()
    for _, experience, path, source, match in sorted(ranked, key=lambda entry: entry[0]):
        text = rewritten(source, match)
        if text and text != texts[path] and (change := FileChange(path, texts[path], text)) not in seen:
            seen.add(change)
            yield RepairCandidate(experience, change)


@lru_cache(maxsize=2 * MAX_FILES)
def _source(text: str) -> Source | None:
    return Source(module) if (module := module_of(text)) else None


def _suspects(failure: Failure, texts: Texts) -> dict[str, set[int]]:
    """The files in the traceback, innermost first; those that define what it names; and those that its tests import.

    A path from the failure is only ever compared with the project's own, so it cannot lead outside.
    """
    found: dict[str, set[int]] = {}
    for written, line in reversed(failure.frames):
        endings = [path for path in texts if f"/{written}".endswith(f"/{path}")]
        for path in sorted(endings, key=len)[-1:] or [path for path in texts if path.endswith(f"/{written}")]:
            found.setdefault(path, set()).add(line)
    imports = re.findall(r"^\s*(?:from|import) (.*)", "\n".join(texts[path] for path in found), re.MULTILINE)
    imported = set(re.findall(r"\w+", " ".join(imports)))
    defined = re.compile(rf"\b(?:def|class) ({'|'.join(failure.names) or '(?!)'})\b")
    relevance = {
        path: len(set(defined.findall(text))) + (PurePosixPath(path).stem in imported) for path, text in texts.items()
    }
    for path in sorted(filter(relevance.get, texts), key=lambda path: -relevance[path]):
        found.setdefault(path, set())
    return {path: found[path] for path in [path for path in found if not is_test(path)][:MAX_FILES]}


def _nearest_first(pattern: Pattern, source: Source, lines: set[int], failure: Failure) -> list[tuple[int, Match]]:
    try:
        found = [(_distance(match, source, lines, failure), match) for match in matches(pattern, source, failure)]
    except RecursionError:  # generated code, such as a sum of a thousand terms
        return []
    return sorted(found, key=lambda pair: pair[0])


def _distance(match: Match, source: Source, lines: set[int], failure: Failure) -> int:
    first, last = source.positions[match.nodes[0]].start.line, source.positions[match.nodes[-1]].end.line
    scope = source.scope_of(match.nodes[0])
    if any(first <= line <= last for line in lines):
        return 0
    if any(first - NEAR <= line <= last + NEAR for line in lines):
        return 1
    return 2 if getattr(getattr(scope, "name", None), "value", None) in failure.names else 3
