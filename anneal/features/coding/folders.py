"""Which folder is the project, and which of its checkouts holds a path. No git process is started."""

import os
from contextlib import suppress
from pathlib import Path

WORKSPACE = ".anneal"
# The hooks' command names this machine's Python, so it belongs in the settings that are not committed.
SETTINGS = Path(".claude/settings.local.json")
HOOK_MARK = "-m anneal hook run"


def current_checkout() -> Path:
    """The project's folder in the checkout that this process is in."""
    project = project_folder(Path.cwd())
    return checkout_of(project, Path.cwd()) or project


def hooked_workspace() -> Path | None:
    """The workspace of the project with the hooks that this process is in."""
    project = project_folder(Path.cwd())
    is_hooked = (project / WORKSPACE).is_dir() and HOOK_MARK in text_in(project / SETTINGS)
    return project / WORKSPACE if is_hooked else None


def project_folder(start: Path) -> Path:
    """The nearest folder at or above `start` with a workspace, or else with the hooks, or else the repository's top.

    From a worktree that has no workspace of its own, that is a folder of the main checkout.
    """
    own = _up_to_top(start := Path(os.path.realpath(start)))
    repository = repository_of(own[-1])
    main = []
    if repository and repository.name == ".git" and repository.parent != own[-1]:
        main = [repository.parent / folder.relative_to(own[-1]) for folder in own]
    homes = (folder for folder in (*own, *main) if (folder / WORKSPACE).is_dir())
    hooked = (folder for folder in (*main, *own) if HOOK_MARK in text_in(folder / SETTINGS))
    return next(homes, None) or next(hooked, None) or ((main or own)[-1] if repository else start)


def _up_to_top(start: Path) -> list[Path]:
    """The home folder is left out, since its workspace holds the personal rules."""
    folders, home = [start], Path(os.path.realpath(Path.home()))
    for parent in start.parents:
        if os.path.lexists(folders[-1] / ".git") or home in (parent, start):
            break
        folders.append(parent)
    return folders


def checkout_of(project: Path, path: Path) -> Path | None:
    """The project's folder in the checkout that holds `path`: the main one or a worktree. None if there is none."""
    path, top = Path(os.path.realpath(path)), top_of(project)
    if top and (repository := repository_of(top)):
        for folder in (path, *path.parents):
            if folder == top or repository_of(folder) == repository:
                return folder / project.relative_to(top)
    return project if path.is_relative_to(project) else None


def root_of(folder: str | Path, project: str | Path) -> str:
    """The root of the project's worktree that holds the path. For any other path it is the project's own."""
    own = Path(os.path.realpath(project))
    return str(checkout_of(own, Path(folder)) or own)


def branch_at(folder: str) -> str | None:
    """The branch that is checked out; `HEAD` if none is, and None outside a repository."""
    if not (top := top_of(Path(folder))) or not (head := text_in(git_folder_of(top) / "HEAD").strip()):
        return None
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else "HEAD"


def has_worktrees(project: Path) -> bool:
    repository = (top := top_of(project)) and repository_of(top)
    return bool(repository and (repository / "worktrees").is_dir())


def top_of(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)


def repository_of(top: Path) -> Path | None:
    """The `.git` folder that a checkout shares with its worktrees. None unless `top` is the top of a checkout."""
    if not os.path.lexists(top / ".git"):
        return None
    own = git_folder_of(top)
    return Path(os.path.realpath(own / text_in(own / "commondir").strip()))


def git_folder_of(top: Path) -> Path:
    link = text_in(top / ".git").strip()
    return top / (link.removeprefix("gitdir: ") or ".git")


def text_in(file: Path) -> str:
    """Empty where the file cannot be read."""
    with suppress(OSError):
        return os.fsdecode(file.read_bytes()) if file.is_file() else ""
    return ""
