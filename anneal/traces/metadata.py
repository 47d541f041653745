"""Filling an episode's context and outcome from the metadata of its trace."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from anneal.conditions.values import read_result
from anneal.errors import InputError, did_you_mean
from anneal.traces.builder import Data, Imported
from anneal.traces.outcomes import Score, outcome_of

_SECTIONS = ("metadata", "scores")
_USUAL_SCORES = ("reward", "success", "resolved")
"""Others, such as toxicity, may be good when low, so they count only when asked for."""
_MAX_SUGGESTED = 500


@dataclass
class Mapper:
    context: Mapping[str, str]
    score: Score | None
    _found: set[str] = field(default_factory=set)
    _offered: set[str] = field(default_factory=set)

    def episode(self, imported: Imported) -> Data:
        episode, metadata = imported
        sections = (read_result(metadata.get(name)) for name in _SECTIONS)
        roots = [metadata, *(section for section in sections if isinstance(section, dict))]
        facts = {key: value for key, path in self.context.items() if (value := self._find(roots, path)) is not None}
        if facts and isinstance(own := episode.get("context") or {}, dict):
            episode = episode | {"context": own | facts}
        outcome = None
        if self.score:
            value = self._find(roots, self.score.name)
            outcome = None if value is None else self.score.outcome(value)
        elif episode.get("outcome") is None:
            scores = (root[name] for name in _USUAL_SCORES for root in roots if name in root)
            outcome = outcome_of(next(scores, None))
        return episode | {"outcome": outcome} if outcome else episode

    def finish(self) -> None:
        """Raise for a path that no trace had: it is a typo, and would leave every episode without its fact."""
        for path in (*self.context.values(), *([self.score.name] if self.score else ())):
            if self._offered and path not in self._found:
                raise InputError(f"no trace has {path!r}", hint=did_you_mean(path, self._offered))

    def _find(self, roots: list[Mapping[str, Any]], path: str) -> Any:
        for root in roots:
            if (value := _at(root, path)) is not None:
                self._found.add(path)
                return value
            if len(self._offered) < _MAX_SUGGESTED:
                self._offered.update(root)
        return None


def _at(data: Any, path: str) -> Any:
    """Follow a dotted path, through keys that have dots of their own, JSON kept as text and `key:value` tags."""
    data = read_result(data)
    if isinstance(data, list):
        tags = (re.fullmatch(r"([^:=]+)[:=] ?(.+)", item) for item in data if isinstance(item, str))
        data = {tag[1]: tag[2] for tag in tags if tag} | {str(number): item for number, item in enumerate(data)}
    if not isinstance(data, dict):
        return None
    if path in data:
        return data[path]
    inner = (_at(part, path[len(key) + 1 :]) for key, part in data.items() if path.startswith(f"{key}."))
    return next((value for value in inner if value is not None), None)
