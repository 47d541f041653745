"""All that a release or a withdrawal changes besides the status of the patch that was named."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from anneal.model.english import sentence
from anneal.model.findings import Finding
from anneal.model.version_diff import ChangedField, changed_fields
from anneal.model.versions import APPROVED, ENFORCED, RELEASED, PatchStatus, Version, standing
from anneal.services.bundles import essential
from anneal.services.reach import Reaches, beside
from anneal.services.rollouts import rollout_status
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import patches, processes
from anneal.text import figure, listed

SideEffectKind = Literal["retired", "replaced", "restored", "dependant", "essential", "reach"]


class SideEffect(NamedTuple):
    kind: SideEffectKind
    version: Version
    """The one that it befalls, as it stands now."""
    cause: Version
    text: str

    @property
    def shows_rule(self) -> bool:
        """Whether the reader needs to know what that patch does."""
        return self.kind not in ("essential", "reach")

    @property
    def tools(self) -> Sequence[str]:
        return self.version.patch.rule.tools

    @property
    def exchange(self) -> tuple[Version, Version] | None:
        """Where one version of a patch gives way to another: the one that goes, and the one that comes."""
        if not self.shows_rule or self.version.id != self.cause.id:
            return None
        return (self.cause, self.version) if self.kind == "restored" else (self.version, self.cause)

    @property
    def changes(self) -> list[ChangedField]:
        return changed_fields(self.exchange[0].patch, self.exchange[1].patch) if self.exchange else []

    def to_data(self) -> dict[str, Any]:
        about = {
            "sentence": sentence(self.version.patch.rule),
            "tools": list(self.tools),
            "changes": [each.to_data() for each in self.changes],
        }
        return {"kind": self.kind, "patch": self.version.key, "cause": self.cause.key, "text": self.text} | about


def of_rollout(tx: WorkspaceTransaction, versions: Sequence[Version], percent: float) -> list[SideEffect]:
    approved, reaches = patches.having(tx, APPROVED), Reaches(tx)
    by_id: dict[str, list[Version]] = {}
    for version in approved:
        by_id.setdefault(version.id, []).append(version)
    found = []
    for version in versions:
        ids = dict.fromkeys((version.id, *version.patch.supersedes))
        replaced = [old for id in ids for old in by_id.get(id, ()) if version.replaces(old)]
        found += [replacement(old, version, percent) for old in replaced]
        if percent and replaced:
            found += _dependants(approved, replaced, version)
        if percent and (reach := beside(percent, version, reaches.successors(version))).cause:
            found.append(SideEffect("reach", version, version, f"{version.key} is overridden. {reach.sentence}"))
    gone = {each.version.key for each in found if each.kind == "retired"} | {version.key for version in versions}
    before = [version for version in approved if version.status in RELEASED]
    after = [*(v for v in before if v.key not in gone), *(replace(v, percent=percent) for v in versions)]
    return [*found, *_in_a_pause(tx, before, after, versions, versions[0])]


def of_withdrawal(
    tx: WorkspaceTransaction, versions: Sequence[Version], status: PatchStatus, returning: Sequence[Version]
) -> list[SideEffect]:
    """`versions` are the one that was named and then its dependants. `returning` stand as they will afterwards."""
    named, before = versions[0], patches.having(tx, RELEASED)
    staying = [version for version in before if version not in versions]
    found = []
    for version in versions[1:]:
        required = listed(id for id in version.patch.requires if any(id == other.id for other in versions))
        text = f"{version.key} requires {required}, and is {status.replace('_', ' ')} too."
        found.append(SideEffect("dependant", version, named, text))
    for version in versions:
        for old in (old for old in returning if any(old.key == key for key, *_ in version.displaced)):
            where = {PatchStatus.APPROVED: "as approved, not in force", PatchStatus.SHADOW: "in shadow"}
            stage = where.get(old.status, f"at {figure(old.percent)}%")
            text = f"{old.key}, which {version.key} replaced, comes back {stage}."
            found.append(SideEffect("restored", replace(old, status=PatchStatus.RETIRED, percent=0), version, text))
        for old in (old for old in staying if version.percent and old.percent and version.replaces(old)):
            text = f"{old.key} acts again in the runs of its share that {version.key} took."
            found.append(SideEffect("restored", old, version, text))
        if version.percent and version.patch.essential:
            text = f"{version.key} is essential: it is meant to hold even during a pause."
            found.append(SideEffect("essential", version, version, text))
    if exchanged := [each.version for each in found if each.kind == "restored" and each.version.id == named.id]:
        found += _dependants(staying, [named], exchanged[-1])
    back = [old for old in returning if old.status in RELEASED]
    return [*found, *_in_a_pause(tx, before, [*staying, *back], back, named)]


def trial_warnings(tx: WorkspaceTransaction, versions: Sequence[Version], percent: float) -> Iterator[Finding]:
    """About moving a canary against its evidence, or backwards."""
    for version in (version for version in versions if version.status == PatchStatus.CANARY):
        if percent < version.percent:
            message = f"This lowers {version.key} from {figure(version.percent)}% of runs to {figure(percent)}%."
            yield Finding("lowered", "warning", (version.id,), message)
            continue
        rollout = rollout_status(tx, version)
        if rollout.comparison.verdict == "harmful":
            message = f"The canary shows that {version.key} does harm: {rollout.effect()}."
            yield Finding("harmful", "warning", (version.id,), message, hint="roll it back, unless you accept that")
        elif rollout.comparison.verdict == "uneven":
            message = f"The arms of {version.key} report unevenly, which may hide harm: {rollout.coverage()}."
            yield Finding("uneven", "warning", (version.id,), message)


def replacement(old: Version, version: Version, percent: float) -> SideEffect:
    """What befalls `old` with `version` at this share of runs."""
    relation = "replaces" if old.id == version.id else "supersedes"
    if percent == 100:
        fate = "which is retired"
    elif percent and old.status in ENFORCED:
        fate = f"which is off in the runs that get {version.key}, and is retired when that reaches 100%"
    else:
        fate = f"which {standing(old)}. It is retired when {version.key} reaches 100%"
    text = " ".join([f"{version.key} {relation} {old.key}, {fate}.", *losses(old, version)])
    return SideEffect("retired" if percent == 100 else "replaced", old, version, text)


def losses(old: Version, version: Version) -> Iterator[str]:
    """What `old` does and its successor does not."""
    kept = version.patch.rule
    if kept.tools and not old.patch.rule.tools:
        yield f"{version.key} covers only {listed(kept.tools)}."
    elif uncovered := [tool for tool in old.patch.rule.tools if not kept.covers("tool", tool)]:
        yield f"{version.key} does not cover {listed(uncovered, 'or')}."
    if old.patch.essential and not version.patch.essential:
        yield f"{old.key} is essential, and {version.key} is not."


def spared_in_a_pause(version: Version) -> str:
    if version.patch.essential:
        return f"{version.key} is essential: a pause does not turn it off, and no tripwire rolls it back."
    return f"{version.key} is required by an essential patch: a pause does not turn it off."


def _dependants(approved: Sequence[Version], replaced: Sequence[Version], version: Version) -> Iterator[SideEffect]:
    ids = {old.id for old in replaced}
    for other in (other for other in approved if other not in replaced and other.id != version.id):
        for id in (id for id in other.patch.requires if id in ids):
            fate = f"will rely on {version.key}" if id == version.id else "will be without it"
            yield SideEffect("dependant", other, version, f"{other.key} requires {id}, and {fate}.")


def _in_a_pause(
    tx: WorkspaceTransaction,
    before: Sequence[Version],
    after: Sequence[Version],
    arriving: Sequence[Version],
    cause: Version,
) -> Iterator[SideEffect]:
    """How the change alters what a pause leaves in force."""
    exempt_before, exempt_after = ({version.key for version in essential(side)} for side in (before, after))
    new, is_paused = {version.key: version for version in arriving}, processes.is_paused(tx)
    for version in after:
        key, why = version.key, new.get(version.key, cause)
        if key in exempt_after and (key in new or key not in exempt_before):
            yield SideEffect("essential", version, why, spared_in_a_pause(version))
        elif key in exempt_before and key not in exempt_after:
            text = f"No essential patch will require {key} any more: a pause turns it off."
            yield SideEffect("essential", version, why, text)
        elif is_paused and key in new:
            yield SideEffect("reach", version, why, f"The process is paused: {key} does nothing until it is resumed.")
