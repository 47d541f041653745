"""Which checkout of a project a folder belongs to, read from git's own files with no process started."""

import os
from pathlib import Path


def root_of(folder: str | Path, project: str | Path) -> str:
    """The root of the project's worktree that holds the path. For any other path it is the project's own."""
    own = Path(os.path.realpath(project))
    home, there = _repository(own), _repository(Path(os.path.realpath(folder)))
    if home and there and home[0] != there[0] and _shared(home[1]) == _shared(there[1]):
        return str(there[0] / own.relative_to(home[0]))  # the project may be one folder of its repository
    return str(own)


def branch_at(folder: str) -> str | None:
    """The branch that is checked out; `HEAD` if none is, and None outside a repository."""
    if not (found := _repository(Path(folder))) or not (head := _line(found[1] / "HEAD")):
        return None
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else "HEAD"


def _repository(path: Path) -> tuple[Path, Path] | None:
    """The top of the working tree, and its git folder."""
    for top in (path, *path.parents):
        if os.path.lexists(mark := top / ".git"):
            link = _line(mark)
            return top, top / link.removeprefix("gitdir: ") if link else mark
    return None


def _shared(git_folder: Path) -> str:
    return os.path.realpath(git_folder / _line(git_folder / "commondir"))


def _line(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes()).partition("\n")[0].strip() if file.is_file() else ""
    except OSError:
        return ""
