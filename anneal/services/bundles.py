"""What is released, as the data of a bundle."""

from collections.abc import Sequence
from typing import Any

from anneal.conditions.english import claim
from anneal.conditions.tree import TRUE
from anneal.govern.upkeep.usage import held_out
from anneal.model.bundle_formats import Use, format_for, uses_in_graph, uses_in_rule
from anneal.model.effects import REWRITES, EffectKind
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.reasons import NextStep
from anneal.model.rule import WHY, Rule
from anneal.model.versions import RELEASED, EmergencyBlock, PatchStatus, Version
from anneal.services.settings import Settings
from anneal.store import graphs, keys, patches, processes
from anneal.store.database import Transaction


def bundle_data(tx: Transaction, settings: Settings) -> dict[str, Any]:
    released, graph = patches.having(tx, RELEASED), graphs.current(tx)
    rolled_back, retired = patches.having(tx, [PatchStatus.ROLLED_BACK]), patches.having(tx, [PatchStatus.RETIRED])
    withdrawn, former = _stand_ins(rolled_back, retired, released), [*rolled_back, *retired]
    if processes.is_paused(tx):
        # A run in progress may still hold a version that has been retired since.
        held, former = [*released, *retired], [*former, *released]
        released = essential(released)
        lasting = {id for version in released for id in (version.id, *version.patch.supersedes)}
        withdrawn |= {
            v.key: [] for v in held if v not in released and not (v.status == PatchStatus.RETIRED and v.id in lasting)
        }
    by_id: dict[str, list[Version]] = {}
    for version in released:
        by_id.setdefault(version.id, []).append(version)
    holdout = held_out_keys(released, graph, settings)
    releases = [
        {
            "patch": _patch_for_runs(version.patch),
            "version": version.version,
            "percent": version.percent - settings.tidy.holdout_percent if version.key in holdout else version.percent,
            **({"expires": version.expires} if isinstance(version, EmergencyBlock) else {}),
            "replaces": [
                old.key
                for id in (version.id, *version.patch.supersedes)
                for old in by_id.get(id, ())
                if version.replaces(old)
            ],
        }
        for version in released
    ]
    return {
        "format": format_for(uses_in(released, graph)),
        "process": tx.process,
        "revision": processes.revision(tx),
        "settings": {
            "error_pattern": settings.error_pattern,
            "returns": settings.chat.returns,
            **({} if settings.chat.record else {"record_sessions": False}),
            "approval_seconds": settings.approval_seconds,
            **({"former_rewrites": rewrites} if (rewrites := _rewrites_of(former)) else {}),
            "mask": {"key": keys.secret(tx.db, "mask"), "fields": settings.masked_fields},
        },
        "withdrawn": withdrawn,
        "graph": _graph_for_runs(graph) if graph else None,
        "releases": releases,
    }


def _stand_ins(
    rolled_back: Sequence[Version], retired: Sequence[Version], released: Sequence[Version]
) -> dict[str, list[str]]:
    """For each version that was rolled back, those that a run which holds it gets instead.

    They are what it had replaced, and whatever has taken the place of those since.
    """
    heirs = {version.key: [key for key, *_ in version.displaced] for version in rolled_back}
    for version in (*retired, *released):
        for key, *_ in version.displaced:
            heirs.setdefault(key, []).append(version.key)
    found, standing = dict[str, list[str]](), {version.key for version in released}
    for version in rolled_back:
        keys = list(heirs[version.key])
        for key in keys:  # which grows on the way
            keys += [heir for heir in heirs.get(key, ()) if heir not in keys and heir != version.key]
        found[version.key] = [key for key in keys if key in standing]
    return found


def _rewrites_of(versions: Sequence[Version]) -> list[list[str | None]]:
    """Each tool that these rewrote (None for any), and its replacement if any. A conversation may still tell of it."""
    rules = (v.patch.rule for v in versions if any(effect in v.body for effect in REWRITES))  # few need be parsed
    pairs = ((tool, rule.target) for rule in rules if rule.effect in REWRITES for tool in rule.tools or (None,))
    return [list(pair) for pair in dict.fromkeys(pairs)]


def held_out_keys(released: Sequence[Version], graph: Graph | None, settings: Settings) -> set[str]:
    """The active versions that a share of runs goes without."""
    ids = held_out([version.patch for version in released], graph, settings.tidy)
    return {
        v.key for v in released if v.id in ids and v.status == PatchStatus.ACTIVE and not isinstance(v, EmergencyBlock)
    }


def uses_in(versions: Sequence[Version], graph: Graph | None) -> list[Use]:
    """All that keeps a bundle of these out of the first format."""
    uses = [use for version in versions for use in uses_in_rule(version.patch.rule)]
    return uses + uses_in_graph(graph.machine.graph) if graph else uses


def published(tx: Transaction, released: Sequence[Version] | None = None) -> list[Version]:
    """The versions that the bundle holds, or would hold if these were the released ones."""
    released = patches.having(tx, RELEASED) if released is None else released
    return essential(released) if processes.is_paused(tx) else list(released)


def essential(versions: Sequence[Version]) -> list[Version]:
    """What a pause leaves in force: essential patches, emergency blocks, and all that those require."""
    needed: set[str] = set()
    while True:
        kept = [v for v in versions if v.patch.essential or isinstance(v, EmergencyBlock) or v.id in needed]
        if (required := {id for version in kept for id in version.patch.requires}) == needed:
            return kept
        needed = required


def _patch_for_runs(patch: Patch) -> dict[str, Any]:
    """Older interceptors would show `{why}` as it stands. They get a fixed text, and newer ones read `template`."""
    data, rule = {key: value for key, value in patch.to_data().items() if key != "examples"}, patch.rule
    if WHY not in rule.text or rule.effect == EffectKind.HINT:
        return data
    if isinstance(data["do"][rule.effect], str):
        fixed: dict[str, Any] = {"do": {rule.effect.value: rule.text.replace(WHY, _fixed_reason(rule))}}
    else:
        fixed = {"description": rule.text.replace(WHY, "").strip()}
    return data | fixed | {"template": rule.text}


def _fixed_reason(rule: Rule) -> str:
    test = "" if rule.when == TRUE else f" if {claim(rule.when, names=rule.names)}"
    unknown = ", or if that cannot be checked" if test and rule.fires_if_unknown else ""
    by_effect = {EffectKind.ESCALATE: NextStep.WAIT, EffectKind.SKIP: NextStep.GO_ON}
    by_moment = {"tool": NextStep.CORRECT, "reply": NextStep.REWRITE, "finish": NextStep.KEEP_WORKING}
    return f"This is not allowed{test}{unknown}. {by_effect.get(rule.effect) or by_moment[rule.moment]}"


def _graph_for_runs(graph: Graph) -> dict[str, Any]:
    """Runs use neither the keys nor the result schemas, and mined schemas may hold customers' names."""
    data = graph.to_data()
    data.pop("keys", None)
    for tool in data.get("tools", {}).values():
        tool.pop("result", None)
    return data
