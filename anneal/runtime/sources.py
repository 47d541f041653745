"""Patches and graphs as users give them: files, or plain data. This is the one runtime module that loads pydantic."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from anneal.model.documents import Document, Located, graph_in, patches_in
from anneal.model.edits import edited
from anneal.model.errors import InputError
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.runtime.bundle import Bundle, Release, building
from anneal.runtime.files import read_text

PathLike = str | os.PathLike[str]


def read_patches(paths: Iterable[PathLike]) -> list[Located]:
    found: dict[str, Located] = {}
    for path in paths:
        for located in patches_in(Document(str(path), read_text(path))):
            if (first := found.setdefault(located.patch.id, located)) is not located:
                message = f"the id {located.patch.id!r} is used at {first.place} already"
                raise InputError(message, place=located.place, hint="give each patch its own")
    return list(found.values())


def read_graph(path: PathLike) -> Graph:
    return graph_in(Document(str(path), read_text(path)))


def bundle_of(patches: Iterable[Patch], graph: Graph | None) -> Bundle:
    """All of `patches` in force, but for those that another of them supersedes."""
    patches = list(patches)
    superseded = {old for patch in patches for old in patch.supersedes if old != patch.id}
    rules = [patch.rule for patch in patches if patch.id not in superseded]
    return Bundle([Release(rule) for rule in rules], graph.machine.graph if graph else None)


@building()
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
