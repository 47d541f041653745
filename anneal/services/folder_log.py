"""Which patches each folder of files has held, as the audit log tells it.

Only this tells a deleted file from a patch that never had one, and an edited file from one that has fallen behind.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from anneal.model.documents import Located
from anneal.model.versions import Version
from anneal.services.proposals import Submitted
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit

SYNCED, EXPORTED, READ = "synced", "exported", "read from files"
_SUBJECT = "(folder)"  # no patch can have this name


def folder_name(folder: Path) -> str:
    """A name that is the same in every checkout: the path within its git repository, or else its last part."""
    real = folder.resolve()
    root = next((above for above in (real, *real.parents) if (above / ".git").exists()), real.parent)
    return real.relative_to(root).as_posix()


class FolderLog:
    def __init__(self, tx: WorkspaceTransaction, name: str) -> None:
        self.tx, self.name = tx, name
        self.held: dict[str, str | None] = {}
        """By id, the key of the version that its file was last seen to hold, or None if that file has gone."""
        self.elsewhere: dict[str, str] = {}
        """By id, another folder that was synced with the patch since this one last held it."""
        self.retiring: dict[str, str] = {}
        """By key, who proposed the retirement. A proposal lapses when the file comes back."""
        self.brought: set[str] = set()
        """The keys of the versions that came out of a file, in any folder."""
        self.digests: set[str] = set()
        """Of the texts that an export has written."""
        for entry in audit.entries(tx, [_SUBJECT]):
            detail = entry["detail"]
            present = {id for id, key in detail["holds"].items() if key}
            self.brought.update(detail.get("brought", ()))
            self.digests.update(detail.get("digests", ()))
            if detail["folder"] == name:
                self.held |= detail["holds"]
                self.elsewhere = {id: other for id, other in self.elsewhere.items() if id not in present}
                self.retiring = {key: by for key, by in self.retiring.items() if key.partition("@")[0] not in present}
                self.retiring |= dict.fromkeys(detail.get("retiring", ()), entry["actor"])
            elif entry["action"] == SYNCED:
                self.elsewhere |= dict.fromkeys(present, detail["folder"])

    def record(self, action: str, holds: Mapping[str, str | None], **lists: Sequence[str]) -> None:
        """Log what is news, if anything is."""
        news = {id: key for id, key in holds.items() if self.held.get(id) != key}
        given = {name: list(items) for name, items in lists.items() if items}
        if news or given:
            audit.record(self.tx, action, _SUBJECT, folder=self.name, holds=news, **given)


def record_read(
    tx: WorkspaceTransaction, paths: Sequence[Path], files: Sequence[Located], submitted: Submitted
) -> None:
    """Note where proposed patches came from: the folder among `paths` that has the file, or else the file's own."""
    versions = {version.id: version for version in (*submitted.new, *submitted.unchanged)}
    folders, new = [path for path in paths if path.is_dir()], {version.key for version in submitted.new}
    by_folder = defaultdict[Path, list[Version]](list)
    for located in files:
        file = Path(located.document.name)
        folder = next((folder for folder in folders if file.is_relative_to(folder)), file.parent)
        by_folder[folder].append(versions[located.patch.id])
    for folder, held in by_folder.items():
        brought = [version.key for version in held if version.key in new]
        FolderLog(tx, folder_name(folder)).record(READ, {v.id: v.key for v in held}, brought=brought)
