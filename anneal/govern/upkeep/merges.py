"""Finding groups of patches that one patch could replace."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.parser import parse
from anneal.conditions.printer import spell
from anneal.errors import InputError
from anneal.govern.upkeep.proof import Prover, action, order_matters
from anneal.govern.upkeep.simplifier import either
from anneal.model.effects import REFUSALS, REWRITES, EffectKind
from anneal.model.patch import Patch
from anneal.model.progress import Progress, quiet

SOURCE = "tidy"
"""In the provenance of a merged patch."""


class Merge(NamedTuple):
    patch: Patch
    parts: list[Patch]
    """All that it replaces: those whose conditions it joins, and those that it subsumes."""


def merges(free: Sequence[Patch], prover: Prover, progress: Progress = quiet) -> list[Merge]:
    """Merges among `free`. They share no part and each is proved alone, so any of them may be left out."""
    found: list[Merge] = []
    # Patches left over from a failed proof may group differently, so repeat until a second run would find nothing.
    while more := _round(free, prover, progress):
        taken = {part.id for merge in more for part in merge.parts}
        found, free = found + more, [patch for patch in free if patch.id not in taken]
    return found


def _round(free: Sequence[Patch], prover: Prover, progress: Progress) -> list[Merge]:
    families: dict[object, list[Patch]] = defaultdict(list)
    for patch in free:
        families[_merge_key(patch)].append(patch)
    groups: dict[str, Merge] = {}
    for done, family in enumerate(families.values()):
        progress("Merging patches", done, len(families))
        groups |= {merge.patch.id: merge for merge in _joined(sorted(family, key=lambda p: p.when or ""), prover)}
    for done, weak in enumerate(waiting := list(groups)[::-1]):
        progress("Looking for subsumed patches", done, len(waiting))
        patch = groups[weak].patch
        if strong := next((g for id, g in groups.items() if id != weak and prover.covers(g.patch, patch)), None):
            strong.parts.extend(groups.pop(weak).parts)
    found = (Merge(_superseding(patch, parts), parts) for patch, parts in groups.values() if len(parts) > 1)
    return [merge for merge in found if prover.is_equivalent(merge.patch)]


def _merge_key(patch: Patch) -> object:
    """A grouping key. Patches with the same key agree in everything but their conditions that a merge must keep."""
    rule = patch.rule
    words = None if rule.effect in REWRITES else rule.text
    scope = rule.moment, frozenset(rule.tools), rule.state, patch.scope.module
    ties = frozenset(patch.requires), frozenset(patch.excludes), patch.essential, patch.watch
    return action(rule), words, scope, rule.priority, rule.fires_if_unknown, ties


def _joined(family: list[Patch], prover: Prover) -> Iterator[Merge]:
    """One patch for the family if that is readable and proved, and otherwise the same for each half."""
    if len(family) == 1:
        yield Merge(family[0], family)
    elif (patch := _union(family, prover)) and prover.is_equivalent(_superseding(patch, family)):
        yield Merge(patch, family)
    else:
        yield from _joined(family[: len(family) // 2], prover)
        yield from _joined(family[len(family) // 2 :], prover)


def _union(family: Sequence[Patch], prover: Prover) -> Patch | None:
    conditions = [parse(patch.when, patch.rule.names) if patch.when else c.TRUE for patch in family]
    if (when := either(conditions, prover.never)) is None:
        return None
    if when in conditions:
        return family[conditions.index(when)]
    first = min(family, key=lambda patch: prover.position[patch.id])
    digest = blake2b(" ".join(sorted(patch.id for patch in family)).encode(), digest_size=3).hexdigest()
    data: dict[str, Any] = {
        "id": f"{first.id.partition('.merged-')[0]}.merged-{digest}",
        "when": None if when == c.TRUE else spell(when),
        "description": first.description if all(p.description == first.description for p in family) else None,
        # A call that one part allows may be stopped by another part, so `allow` examples are dropped.
        "examples": [case.to_data() for patch in family for case in patch.examples if case.expect != "allow"],
    }
    try:
        return first.changed(**data)
    except InputError:  # it is longer or deeper than a condition may be
        return None


def _superseding(patch: Patch, parts: Sequence[Patch]) -> Patch:
    return patch.changed(supersedes=sorted(part.id for part in parts if part.id != patch.id))


def subsumed(
    free: Sequence[Patch], staying: Sequence[Patch], prover: Prover, progress: Progress = quiet
) -> dict[str, str]:
    """The patches of `free` that could be retired, each with a patch of `staying` that covers it in the present order.

    A retired patch covers no other, so of two that cover each other, one stays.
    """
    found: dict[str, str] = {}
    for done, weak in enumerate(free[::-1]):
        progress("Looking for patches to retire", done, len(free))
        others = (patch for patch in staying if patch.id != weak.id and patch.id not in found)
        if strong := next((p for p in others if _precedes(p, weak, prover) and prover.covers(p, weak)), None):
            found[weak.id] = strong.id
    return {weak: _last_of(weak, found) for weak in found}


def _precedes(strong: Patch, weak: Patch, prover: Prover) -> bool:
    """Whether no order-dependent patch lies between the two, losing to `weak` but beating `strong`."""
    if strong.rule.effect in (*REFUSALS, EffectKind.HINT) or strong.rule.rank > weak.rule.rank:
        return True
    between = prover.bundle[prover.position[strong.id] : prover.position[weak.id]]
    return not any(order_matters(weak.rule, patch.rule) for patch in between)


def _last_of(id: str, successors: Mapping[str, str]) -> str:
    while id in successors:
        id = successors[id]
    return id
