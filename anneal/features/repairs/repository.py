"""Reading a git repository. Nothing here writes to it: not to its files, index, stash or objects."""

import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from anneal.errors import InputError
from anneal.features.git import git
from anneal.features.repairs.failures import is_test
from anneal.features.repairs.fixes import FileChange

MAX_FILE_BYTES = 400_000
MAX_FILES = 10  # a change to more source files than this is not one repair
MAX_UNCOMMITTED = 500
SOURCE = (".py", ".js", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java", ".rb", ".c", ".h", ".cpp", ".cs", ".sql", ".sh")


@dataclass(frozen=True)
class Snapshot:
    """The state of the source files: a commit, and the text of those that differ from it."""

    head: str | None
    files: Mapping[str, str]


def outside_git() -> dict[str, str]:
    """The environment, less what a git hook sets, which would point every command at the hook's repository."""
    return {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}


def _output(root: Path, *args: str) -> str | None:
    """There is no timeout, since a long history takes long to read."""
    return git(root, *args, env=outside_git(), timeout=None)


def _listed(root: Path, *args: str) -> list[str]:
    return [entry for entry in (_output(root, *args) or "").split("\0") if entry]


def root_of(folder: Path) -> Path:
    if not shutil.which("git"):
        raise InputError("this needs git", hint="install it, and put it on the PATH")
    if not (root := _output(folder, "rev-parse", "--show-toplevel")):
        raise InputError("this is not in a git repository", place=str(folder), hint="name one with --project")
    return Path(root.rstrip("\n")).resolve()


def identity(root: Path) -> str | None:
    return min((_output(root, "rev-list", "--max-parents=0", "HEAD", "--") or "").split(), default=None)


def files(root: Path) -> list[str]:
    """The files that are tracked, or untracked and not ignored."""
    return sorted(set(_listed(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")))


def is_source(path: str) -> bool:
    """Tests are left out: they show a fault, and changing them does not repair it."""
    return path.endswith(SOURCE) and path.isprintable() and not is_test(path)


def read(root: Path, path: str) -> str:
    """Empty for what is absent, too large, not UTF-8, outside the project or reached through a link."""
    file = root / path
    try:
        is_plain = file.resolve() == file and file.is_relative_to(root) and file.is_file()
        return file.read_bytes().decode() if is_plain and file.stat().st_size <= MAX_FILE_BYTES else ""
    except (OSError, ValueError, RuntimeError):
        return ""


def _committed(root: Path, commit: str | None, path: str) -> str:
    text = (_output(root, "cat-file", "blob", f"{commit}:{path}") or "") if commit else ""
    return text if len(text) <= MAX_FILE_BYTES and text.encode(errors="ignore").decode() == text else ""


def _differing(root: Path, *commits: str) -> list[str]:
    paths = _listed(root, "diff-tree", "-r", "-z", "--name-only", "--no-commit-id", "--end-of-options", *commits, "--")
    return list(filter(is_source, paths))


def commits(root: Path, revisions: Iterable[str], matching: str | None = None) -> list[str]:
    """Oldest first, without merges. A range gives its commits, and any other revision just that one."""
    found: list[str] = []
    for revision in revisions:
        choice = ["--regexp-ignore-case", "--extended-regexp", f"--grep={matching}"] if matching else []
        walk = [] if ".." in revision or matching else ["--no-walk"]
        listing = _output(
            root, "rev-list", "--reverse", "--no-merges", *choice, *walk, "--end-of-options", revision, "--"
        )
        if listing is None:
            raise InputError(f"git knows no revision {revision!r}", hint="name a commit, or a range such as v1..HEAD")
        found += listing.split()
    return list(dict.fromkeys(found))


def message_of(root: Path, commit: str) -> str:
    return _output(root, "log", "-1", "--no-show-signature", "--format=%B", commit, "--") or ""


def changes_in(root: Path, commit: str) -> list[FileChange]:
    paths = _differing(root, commit)
    if len(paths) > MAX_FILES:
        return []
    return [FileChange(path, _committed(root, f"{commit}^", path), _committed(root, commit, path)) for path in paths]


def snapshot(root: Path) -> Snapshot:
    entries = _listed(root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    paths = [entry[3:] for entry in entries if is_source(entry[3:])]
    if len(paths) > MAX_UNCOMMITTED:
        raise InputError(f"more than {MAX_UNCOMMITTED} source files are uncommitted", hint="commit or ignore them")
    head = (_output(root, "rev-parse", "--verify", "HEAD") or "").strip()
    return Snapshot(head or None, {path: read(root, path) for path in paths})


def changes_between(root: Path, old: Snapshot, new: Snapshot) -> list[FileChange]:
    def text(state: Snapshot, path: str) -> str:
        return state.files[path] if path in state.files else _committed(root, state.head, path)

    committed = _differing(root, old.head, new.head) if old.head and new.head else []
    if len(committed) > MAX_FILES:
        return []
    changes = (
        FileChange(path, text(old, path), text(new, path)) for path in sorted({*old.files, *new.files, *committed})
    )
    real = [change for change in changes if change.before != change.after]
    return real if len(real) <= MAX_FILES else []
