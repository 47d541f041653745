"""Patches and graphs as users give them: files, or plain data. This is the one runtime module that loads pydantic."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from anneal.errors import InputError
from anneal.model.bundle import Bundle, Release, gc_paused
from anneal.model.documents import Document, Located, graph_in, patches_in
from anneal.model.edits import edited
from anneal.model.formats import validate
from anneal.model.graph import Graph
from anneal.model.modules import GraphFile, flattened
from anneal.model.patch import Patch
from anneal.runtime.files import read_text, reading

PathLike = str | os.PathLike[str]
SUFFIXES = (".yaml", ".yml", ".json")
MAX_INCLUDE_DEPTH = 8  # a node's name holds every level, and is hard to read well before this


def read_patches(paths: Iterable[PathLike]) -> list[Located]:
    """The patches in these files, and in all files under these folders."""
    found: dict[str, Located] = {}
    for path in (file for given in paths for file in _files_at(given)):
        for located in patches_in(Document(str(path), read_text(path))):
            if (first := found.setdefault(located.patch.id, located)) is not located:
                message = f"the id {located.patch.id!r} is used at {first.place} already"
                raise InputError(message, place=located.place, hint="give each patch its own")
    return list(found.values())


def _files_at(path: PathLike) -> Sequence[PathLike]:
    with reading(path):
        if not Path(path).is_dir():
            return [path]
    if not (files := patch_files(Path(path))):
        raise InputError("there is no patch file here", place=str(path), hint="their names end in .yaml, .yml or .json")
    return files


def patch_files(folder: Path) -> list[Path]:
    """The YAML and JSON files at any depth, but for hidden ones. What cannot be read is an error, not an absence."""
    files, seen, waiting = [], set(), [folder]
    while waiting:
        with reading(current := waiting.pop()):
            if (real := current.resolve()) in seen:
                continue
            seen.add(real)
            for path in sorted(path for path in current.iterdir() if not path.name.startswith(".")):
                if path.is_dir():
                    waiting.append(path)
                elif not path.exists():
                    raise InputError("the link leads nowhere", place=str(path), hint="mend it or remove it")
                elif path.suffix.lower() in SUFFIXES and path.is_file():
                    files.append(path)
    return sorted(files)


def read_graph(path: PathLike) -> Graph:
    """The graph in a file, with the modules that it includes flattened into it."""
    return _with_modules(Path(path), (), {})


def _with_modules(path: Path, within: tuple[Path, ...], read: dict[Path, Graph]) -> Graph:
    document = Document(str(path), read_text(path))
    if not (len(document.roots) == 1 and isinstance(root := document.roots[0], dict) and "includes" in root):
        return graph_in(document)
    outer = validate(GraphFile, root, lambda keys: document.place((0, *keys)))
    within, modules = (*within, path.resolve()), {}
    for name, relative in outer.includes.items():
        file, place = path.parent / relative, document.place((0, "includes", name))
        if not file.is_file():
            raise InputError(f"there is no file {relative!r}", place=place, hint="a path is relative to this file")
        if (real := file.resolve()) in within:
            circle = " -> ".join(step.name for step in (*within[within.index(real) :], real))
            raise InputError(f"the includes go round in a circle: {circle}", place=place, hint="use an edge to go back")
        if len(within) > MAX_INCLUDE_DEPTH:
            raise InputError(f"includes may nest {MAX_INCLUDE_DEPTH} deep", place=place, hint="include it higher up")
        modules[name] = read[real] = read.get(real) or _with_modules(file, within, read)
    try:
        return Graph.of(flattened(outer, modules))
    except InputError as error:
        raise InputError(error.message, place=document.name, hint=error.hint) from None


def bundle_of(patches: Iterable[Patch], graph: Graph | None) -> Bundle:
    """All of `patches` in force, except those that another of them supersedes."""
    patches = list(patches)
    superseded = {old for patch in patches for old in patch.supersedes if old != patch.id}
    rules = [patch.rule for patch in patches if patch.id not in superseded]
    return Bundle([Release(rule) for rule in rules], graph.machine.graph if graph else None)


@gc_paused()
def ungoverned(sources: Iterable[Mapping[str, Any] | PathLike], graph: Mapping[str, Any] | PathLike | None) -> Bundle:
    patches: list[Patch] = []
    for number, source in enumerate(sources, 1):
        if isinstance(source, str | os.PathLike):
            patches += [located.patch for located in read_patches([source])]
        else:
            patches.append(Patch.of(source, f"patch {number}"))
    if isinstance(graph, str | os.PathLike):
        bundle = bundle_of(patches, read_graph(graph))
    else:
        bundle = bundle_of(patches, None if graph is None else Graph.of(graph, "graph"))
    if bundle.graph:
        edited(bundle.graph, [release.rule for release in bundle.releases])
    return bundle
