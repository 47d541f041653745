"""From a tool call as a coding agent sends it to the calls that rules judge.

Conditions must give the same answer when a run is replayed, so all that they need of the disk is looked up here and
put in the argument `place`.
"""

import os
import posixpath
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from anneal.features.coding.folders import branch_at, root_of
from anneal.features.coding.lookup import DiskLookup, real_path
from anneal.features.coding.paths import CallPlace, digest_of
from anneal.features.coding.shell.powershell import as_bash
from anneal.features.coding.shell.repository import staged

SHELL_TOOLS = ("Bash", "Monitor", "PowerShell")
EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_PATHS = ("file_path", "notebook_path")
# A tool of an MCP server writes a file if its name has one of these verbs, and an argument plainly names a path.
_VERBS = {"write", "edit", "create", "delete", "remove", "move", "rename", "append", "replace", "insert", "save"}
_VERBS |= {"update", "patch", "copy"}
_MCP_PATHS = ("path", "file_path", "filePath", "filepath", "relative_path", "pathInProject", "filename", "destination")
_REMOTE = ("owner", "repo", "repository", "project_id", "bucket", "url")


class JudgedCall(NamedTuple):
    tool: str
    args: dict[str, Any]
    sent: dict[str, Any]
    """The input as the agent sent it."""
    origins: dict[str, str] = {}
    """The name in `sent` of each argument that has another here."""

    def sent_back(self, args: dict[str, Any]) -> dict[str, Any]:
        """Rewritten arguments in the tool's own form. What no rule changed is as it was sent."""
        back = {name: value for name, value in self.sent.items() if name in args or name not in self.args}
        for name, value in args.items():
            own, judged = self.origins.get(name, name), self.args.get(name)
            if name in self.args and value == judged:
                continue
            if name in _PATHS and isinstance(value, str) and "place" in self.args:
                value = posixpath.join(self.args["place"]["root"], value)
            elif name == "command" and isinstance(value, str) and judged and isinstance(judged, str):
                value = value.replace(judged, self.sent[own])  # PowerShell is judged as bash
            back[own] = value
        return back


def judged_calls(
    tool: str,
    sent: dict[str, Any],
    cwd: str | Path | None,
    project: str | Path,
    needs_stages: Callable[[], bool] = lambda: True,
) -> list[JudgedCall]:
    """The call itself, and then what it amounts to as `Bash` or `Write`, for which rules are written.

    git is asked what a line stages only if it stages something, and `needs_stages` says that a rule cares.
    """
    folder = os.path.realpath(Path(project, cwd or "."))
    place = CallPlace(root_of(folder, project), folder, os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111
    if tool in SHELL_TOOLS and isinstance(command := sent.get("command"), str):
        if tool == "PowerShell":
            command = as_bash(command)
        where = _described(place, command, needs_stages)
        as_shell = JudgedCall("Bash", sent | {"command": command, "place": where}, sent)
        return [JudgedCall(tool, sent | {"place": where}, sent)] * (tool != "Bash") + [as_shell]
    own = [call for name in _PATHS for call in _on_path(tool, sent, name, name, place)] or [
        JudgedCall(tool, sent, sent)
    ]
    return own + [call for name in _written(tool, sent) for call in _on_path("Write", sent, name, "file_path", place)]


def _described(place: CallPlace, command: str, needs_stages: Callable[[], bool]) -> dict[str, Any]:
    lookup = DiskLookup(place)
    place = place._replace(digest=digest_of(command), changes=lookup.changed_by(command))
    place = place._replace(branch=branch_at(place.folder))
    if staged(command) and needs_stages():
        place = place._replace(stages=lookup.staged_by(command))
    place = place._replace(partial=lookup.is_partial)
    return {name: value for name, value in place._asdict().items() if value is not None and value is not False}


def _on_path(tool: str, sent: dict[str, Any], origin: str, name: str, place: CallPlace) -> list[JudgedCall]:
    """One call for each name of the path: a rule may name a link, or what it leads to."""
    if not isinstance(path := sent.get(origin), str) or "\0" in path:
        return []
    path = posixpath.join(place.folder, place.home + path[1:] if path.startswith("~/") else path)
    where = {"root": root_of(real_path(path), place.root), "folder": place.folder, "home": place.home}
    names = reversed(DiskLookup(place).names_of(path))
    return [JudgedCall(tool, sent | {name: each, "place": where}, sent, {name: origin}) for each in names]


def _written(tool: str, sent: dict[str, Any]) -> list[str]:
    """The arguments that name what an MCP tool changes."""
    if not tool.startswith("mcp__") or any(name in sent for name in _REMOTE):
        return []
    action = "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in tool.rpartition("__")[2])
    if not (verbs := _VERBS.intersection(action.replace("-", "_").split("_"))):
        return []
    return ["destination"] if "copy" in verbs else [*_MCP_PATHS, *["source"] * bool(verbs & {"move", "rename"})]
