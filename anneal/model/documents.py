"""Reading the text of a patch or graph file, with the line of every fault."""

import json
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.representer import SafeRepresenter

from anneal.conditions.values import MAX_NESTING
from anneal.errors import InputError, Spot
from anneal.model.formats import Keys, validate
from anneal.model.graph import Graph
from anneal.model.patch import Patch

MAX_VALUES = 5_000_000
MAX_REPEATED = 1_000_000  # a few lines of aliases can stand for billions


class _JsonLike(SafeConstructor):
    """Leaves dates as text, as JSON would, and measures a document before it opens any alias."""

    repeated = 0

    def construct_document(self, node: Node) -> Any:
        written: dict[int, int] = {}
        self.repeated += _size(node, written) - len(written)
        if self.repeated > MAX_REPEATED:
            raise OverflowError
        return super().construct_document(node)


def _size(node: Node, known: dict[int, int]) -> int:
    """The values in a node with its aliases and merges opened. Each node is visited once."""
    if id(node) not in known:
        parts = [] if isinstance(node, ScalarNode) else node.value
        parts = [part for pair in parts for part in pair] if isinstance(node, MappingNode) else parts
        known[id(node)] = 1 + sum(_size(part, known) for part in parts)
    return known[id(node)]


_JsonLike.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


class _Quoting(SafeRepresenter):
    """Left to itself the writer leaves some texts bare, such as ":", that the reader then refuses or misreads."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> Any:
        is_doubtful = not text[:1].isalnum() or text.endswith(":")
        style = '"' if not text.isprintable() else "'" if is_doubtful else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Quoting.add_representer(str, _Quoting.represent_text)
_Quoting.add_multi_representer(StrEnum, lambda writer, member: writer.represent_text(member.value))


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _JsonLike
    return yaml


def as_yaml(data: Any) -> str:
    yaml, out = YAML(typ="safe", pure=True), StringIO()
    yaml.Representer = _Quoting
    yaml.sort_base_mapping_type_on_output, yaml.width = False, 1000  # type: ignore[assignment]
    yaml.dump(data, out)
    return out.getvalue().rstrip()


@dataclass(frozen=True)
class Document:
    """YAML 1.2 or JSON text, and the name to blame it by."""

    name: str
    text: str

    @cached_property
    def roots(self) -> list[Any]:
        """The value of each document in the text."""
        try:
            roots = self._load()
        except RecursionError:
            raise InputError(f"values may nest {MAX_NESTING} deep", place=self.name) from None
        except OverflowError:
            problem = f"a file's aliases and merges may repeat {MAX_REPEATED:,} values"
            raise InputError(problem, place=self.name, hint="nest fewer of them in one another") from None
        level, count = roots, 0
        for _ in range(MAX_NESTING):
            groups = [v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)]
            if (count := count + sum(map(len, groups))) > MAX_VALUES:
                raise InputError(f"a file may hold {MAX_VALUES:,} values", place=self.name, hint="split it")
            if not (level := [part for group in groups for part in group]):
                return roots
        raise InputError(f"values may nest {MAX_NESTING} deep", place=self.name)

    def _load(self) -> list[Any]:
        try:
            return [json.loads(self.text, object_pairs_hook=_without_repeats)]  # a hundred times faster than YAML
        except ValueError as error:
            json_error = error
        try:
            return list(_yaml().load_all(self.text))
        except (YAMLError, ValueError, TypeError) as error:
            if self.name.lower().endswith(".json") and isinstance(json_error, json.JSONDecodeError):
                raise InputError(f"not JSON: {json_error.msg}", place=f"{self.name}:{json_error.lineno}") from None
            mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or error
            raise InputError(
                f"not YAML: {' '.join(str(problem).split())[:120]}",
                place=f"{self.name}:{mark.line + 1}" if mark else self.name,
                hint="indent with spaces, and put quotes around text that holds ': ' or starts with a quote",
                spot=Spot(self.text, mark.index, mark.index + 1) if mark else None,
            ) from None

    @cached_property
    def _nodes(self) -> list[Node]:
        try:
            return list(_yaml().compose_all(self.text.replace("\t", " ")))
        except YAMLError:
            return []

    def place(self, keys: Keys) -> str:
        """`file:line` of a value, given by the index of its document and then its keys."""
        children: dict[Any, tuple[Node, Node]] = {i: (node, node) for i, node in enumerate(self._nodes)}
        place = self.name
        for key in keys:
            if key not in children:
                break
            label, node = children[key]
            place = f"{self.name}:{label.start_mark.line + 1}"
            if isinstance(node, MappingNode):
                children = {str(name.value): (name, value) for name, value in node.value}
            else:
                children = {i: (n, n) for i, n in enumerate(node.value)} if isinstance(node, SequenceNode) else {}
        return place

    def spot(self, error: InputError) -> Spot | None:
        """Where in the text an error at one of its places is: within a condition if it can be found, else the line."""
        if not (number := (error.place or "").removeprefix(f"{self.name}:")).isdecimal():
            return None
        lines = self.text.split("\n")
        line = lines[min(int(number), len(lines)) - 1]
        start = sum(len(before) + 1 for before in lines[: int(number) - 1])
        if error.spot and (at := self.text.find(error.spot.text, start + line.find(":") + 1)) >= 0:
            return Spot(self.text, at + error.spot.start, at + error.spot.end)
        return Spot(self.text, start + len(line) - len(line.lstrip()), start + len(line))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")  # the YAML reader then says which, and where
    return record


@dataclass(frozen=True)
class Located:
    """A patch, and where it stands in its file."""

    patch: Patch
    document: Document
    keys: Keys

    @property
    def place(self) -> str:
        return self.document.place(self.keys)


def patches_in(document: Document) -> list[Located]:
    found = []
    for index, root in enumerate(document.roots):
        if isinstance(root, list):
            found += [_patch(document, (index, number), item) for number, item in enumerate(root)]
        elif root is not None:
            found.append(_patch(document, (index,), root))
    if not found:
        raise InputError("the file holds no patch", place=document.name)
    return found


def _patch(document: Document, start: Keys, data: Any) -> Located:
    try:
        return Located(validate(Patch, data, lambda keys: document.place((*start, *keys))), document, start)
    except InputError as error:
        error.spot = document.spot(error)
        raise


def graph_in(document: Document) -> Graph:
    roots = [(index, root) for index, root in enumerate(document.roots) if root is not None]
    if len(roots) != 1:
        raise InputError(f"expected one graph, found {len(roots)} documents", place=document.name)
    [(index, root)] = roots
    return validate(Graph, root, lambda keys: document.place((index, *keys)))
