"""What a replay cannot see: the calls and replies that a released patch stopped or changed before they ran."""

from collections.abc import Collection, Iterable

from anneal.model.effects import REWRITES
from anneal.model.patch import Patch
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import patches, usage
from anneal.text import counted


def left_out_of_replay(tx: WorkspaceTransaction, changed: Iterable[Patch], removed: Collection[str] = ()) -> str | None:
    """A caveat for figures on these patches, if a version of one, or of one that it replaces, has acted live."""
    ids = {*removed, *(id for patch in changed for id in (patch.id, *patch.supersedes))}
    versions = [version for id in sorted(ids) for version in patches.versions_of(tx, id)]
    rewriting = [version.key for version in versions if version.patch.rule.effect in REWRITES]
    if not (count := usage.runs_acted_in(tx, [version.key for version in versions], rewriting)):
        return None
    return (
        f"A released version stepped in during {counted(count, 'live run')}. "
        "What it kept from running is not replayed, so the figures leave that out."
    )
