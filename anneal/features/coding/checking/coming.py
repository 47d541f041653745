"""The facts of `context.project` about the call that is being judged: what it would do to the files as they are."""

import posixpath
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from anneal.features.coding.checking.generated import is_generated
from anneal.features.coding.checking.languages import is_source
from anneal.features.coding.checking.manifests import dependencies_in, is_manifest
from anneal.features.coding.checking.usage import typed_into, typed_text
from anneal.features.coding.paths import CallPlace
from anneal.features.coding.shell import commands
from anneal.features.git import git, texts_at

FACTS = ("incoming_dependencies", "overwritten_files", "hand_edited_files")


@dataclass
class ComingChanges:
    root: Path
    call: Mapping[str, Any]
    read: Callable[[str], str]
    """The text of a file of the project."""

    @property
    def incoming_dependencies(self) -> list[str]:
        """The packages that the call would add to a manifest."""
        names = set[str]()
        for path, text in self._manifests():
            if not path.startswith("/") and (after := dependencies_in(path, text)):
                before = dependencies_in(path, self.read(path))
                if before is None:  # an earlier edit has left it broken
                    before = dependencies_in(path, texts_at(self.root, "HEAD", [path]).get(path, ""))
                names |= after - (before or set())
        return sorted(names)

    @property
    def overwritten_files(self) -> list[str]:
        """The committed files that the call would change or remove."""
        paths = [path for path in self._written() if not path.startswith(("/", "../"))]
        printed = git(self.root, "ls-tree", "-rz", "--name-only", "HEAD", "--", *paths) if paths else None
        # Of a folder that `mkdir -p` or a formatter names, no file need change. Those that do are listed themselves.
        named = set(paths)
        return [path for path in (printed or "").split("\0")[:-1] if path in named]

    @property
    def hand_edited_files(self) -> list[str]:
        """The generated file that an editing tool would change."""
        path = self.call.get("file_path")
        if not isinstance(path, str) or not path or "\0" in path or path.startswith(("/", "../")):
            return []
        return [path] if is_generated(path, self.read(path)) else []

    def _written(self) -> list[str]:
        named = [self.call.get("file_path"), self.call.get("notebook_path"), *(CallPlace.of(self.call).changes or ())]
        return [path for path in named if isinstance(path, str) and path and "\0" not in path]

    def _manifests(self) -> Iterator[tuple[str, str]]:
        """Each manifest that the call writes, with the text that it gives it."""
        if isinstance(path := self.call.get("file_path"), str) and is_manifest(path):
            yield path, _edited(self.read(path), self.call)
        if isinstance(line := self.call.get("command"), str):
            for command in commands(line) or ():
                for file, text in typed_text(command):
                    yield CallPlace.of(self.call).named(posixpath.join(command.folder, file)), text


def edits_first(call: Mapping[str, Any]) -> bool:
    """Whether the line edits the project's source code before its last command, so that earlier runs say nothing."""
    found = commands(line) if isinstance(line := call.get("command"), str) else None
    place, earlier = CallPlace.of(call), (found or ())[:-1]
    paths = (place.named(posixpath.join(command.folder, path)) for command in earlier for path in typed_into(command))
    return any(is_source(path) and not path.startswith("/") for path in paths)


def _edited(text: str, call: Mapping[str, Any]) -> str:
    if isinstance(content := call.get("content"), str):
        return content
    text = text.replace("\r\n", "\n")
    for edit in edits if isinstance(edits := call.get("edits"), list) else [call]:
        match edit:
            case {"old_string": str(old), "new_string": str(new)}:
                text = text.replace(old, new, -1 if old and edit.get("replace_all") else 1)
    return text
