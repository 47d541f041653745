"""Generalising edits into a pattern, by anti-unification.

The examples' trees are walked side by side. What they share stays, and what they do not becomes a placeholder: the
same one wherever the same values recur, before or after. That is what ties the two sides of a pattern together.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any

import libcst as cst

from anneal.features.repairs import trees
from anneal.features.repairs.fixes import BLOCK, CodeEdit
from anneal.features.repairs.trees import HEADS, LABELS, LITERALS, REFERENCES, Node, Nodes, code, key, parts, walk

MAX_OPEN = 2  # each multiplies the candidates, and with more the examples have little in common
PLACEHOLDER = re.compile(r"_anneal_(\d+)(_run)?")
_SIMPLE = (cst.Name, cst.List, cst.Dict, *LITERALS)


@dataclass(frozen=True)
class Hole:
    """A placeholder, and the preconditions on what it stands for."""

    seen: tuple[Nodes, ...]
    """Its value in each example."""
    is_variable: bool = False
    inside: str | None = None
    """The placeholder in whose value it must occur, if the code before does not show it directly."""
    role: str | None = None
    """How it is used there, or for an open placeholder in the code after."""
    is_open: bool = False
    """Whether the code before the edit leaves its value undetermined."""

    @property
    def is_reference(self) -> bool:
        return all(len(value) == 1 and isinstance(value[0], REFERENCES) for value in self.seen)


@dataclass(frozen=True)
class Pattern:
    before: Nodes
    after: Nodes
    place: str | None
    """BLOCK, or the role that an expression must have, or None for any."""
    holes: Mapping[str, Hole]
    imports: Sequence[str]

    @property
    def identity(self) -> Any:
        return key(self.before), key(self.after), self.place

    def to_data(self) -> dict[str, Any]:
        needs = [f"it is {_in_words(self.place)}"] if self.place and self.place != BLOCK else []
        for name, hole in self.holes.items():
            if hole.inside:
                needs.append(f"{name} occurs in {hole.inside}" + (f" as {_in_words(hole.role)}" if hole.role else ""))
            elif hole.is_open:
                needs.append(f"{name} is open, and was {', '.join(dict.fromkeys(map(code, hole.seen)))}")
        sides = {"before": _shown(code(self.before)), "after": _shown(code(self.after))}
        return sides | {"preconditions": list(map(_shown, needs))}


def _shown(text: str) -> str:
    return PLACEHOLDER.sub(lambda found: f"${found[1]}{'...' if found[2] else ''}", text).strip()


def _in_words(role: str) -> str:
    kind, _, field = role.partition(".")
    return f"the {field} of {'an' if kind[0] in 'AEIOU' else 'a'} {kind}"


def hole_at(node: Node) -> str | None:
    """The placeholder that this node is. One for a run is written as a statement or an argument."""
    inner = node.body[0] if isinstance(node, cst.SimpleStatementLine) else node
    name = inner.value if isinstance(inner, cst.Expr | cst.Arg) else inner
    found = PLACEHOLDER.fullmatch(name.value) if isinstance(name, cst.Name) else None
    return found[0] if found and bool(found[2]) == (name is not node) else None


def is_run(name: str | None) -> bool:
    return name is not None and name.endswith("_run")


class _UnlikeError(Exception):
    """The examples differ where no placeholder can stand."""


def generalise(edits: Sequence[CodeEdit]) -> Pattern | None:
    """The most specific pattern that covers the edits whatever their variables are called, unless it is trivial."""
    befores = [_tree(edit.before, edit.place) for edit in edits]
    afters = [_tree(edit.after, edit.place) for edit in edits]
    places = {edit.place for edit in edits}
    if None in befores + afters or (BLOCK in places and len(places) > 1):
        return None
    unifier = _Unifier(edits, [tree or () for tree in befores], [tree or () for tree in afters])
    try:
        before, after = unifier.sides()
    except (_UnlikeError, cst.CSTValidationError, RecursionError):
        return None
    is_bare = all(map(hole_at, before))
    place = edits[0].place if len(places) == 1 and (is_bare or places <= {BLOCK, *HEADS}) else None
    used = trees.names_in(after)
    imports = [line for line in edits[0].imports if line.rpartition(" ")[2].partition(".")[0] in used]
    pattern = Pattern(before, after, place, unifier.holes, imports)
    return pattern if _says_something(pattern) and (place or not is_bare) else None


@lru_cache(maxsize=4096)
def _tree(source: str, place: str) -> Nodes | None:
    module = None if PLACEHOLDER.search(source) else trees.module_of(source if place == BLOCK else f"({source})")
    if module is None or place == BLOCK:
        return tuple(module.body) if module else None
    match module.body:
        case [cst.SimpleStatementLine(body=[cst.Expr(value=value)])]:
            return (value.with_changes(lpar=value.lpar[1:], rpar=value.rpar[:-1]),)
    return None


def _says_something(pattern: Pattern) -> bool:
    """The change itself must be common to the examples, and not lie wholly in what is left open."""
    open_ones = {name for name, hole in pattern.holes.items() if hole.is_open}
    if len(open_ones) > MAX_OPEN or key(pattern.before) == key(pattern.after):
        return False
    if not open_ones:
        return True
    calls = (node.func for node, _ in walk(pattern.after) if isinstance(node, cst.Call))
    callees = {hole_at(func.attr if isinstance(func, cst.Attribute) else func) for func in calls}
    before, after = (PLACEHOLDER.sub("", str(key(side))) for side in (pattern.before, pattern.after))
    return before != after and not open_ones & {*callees, *map(hole_at, pattern.after)}


class _Unifier:
    def __init__(self, edits: Sequence[CodeEdit], befores: list[Nodes], afters: list[Nodes]) -> None:
        self.edits, self.befores, self.afters = edits, befores, afters
        self.holes: dict[str, Hole] = {}
        self.is_after = False
        self.carried = [_keys(old) & _keys(new) for old, new in zip(befores, afters, strict=True)]

    def sides(self) -> tuple[Nodes, Nodes]:
        before = self._sequence(self.befores, "")
        self.is_after = True
        return before, self._sequence(self.afters, "")

    def _value(self, values: list[Any], role: str) -> Any:
        if all(isinstance(value, tuple) for value in values):
            return self._sequence(values, role)
        if all(isinstance(value, Node) for value in values):
            return self._node(values, role)
        if len(set(map(key, values))) > 1:
            raise _UnlikeError
        return values[0]

    def _node(self, nodes: list[Node], role: str) -> Node:
        if not all(isinstance(node, cst.BaseExpression) for node in nodes):
            return self._alike(nodes)
        seen = tuple((node,) for node in nodes)
        pairs = zip(nodes, self.edits, strict=True)
        is_variable = role not in LABELS and all(isinstance(n, cst.Name) and n.value in e.variables for n, e in pairs)
        differs = is_variable or len(set(map(key, nodes))) > 1
        if differs and (name := self._known(seen) or self._nested(seen)):
            return cst.Name(name)
        if not (differs and isinstance(nodes[0], (cst.Name, *LITERALS))):
            so_far = dict(self.holes)
            try:
                return self._alike(nodes)
            except _UnlikeError:
                self.holes = so_far
        if self.is_after and not all(isinstance(node, _SIMPLE) for node in nodes):
            raise _UnlikeError
        return cst.Name(self._add(Hole(seen, is_variable, role=role if self.is_after else None, is_open=self.is_after)))

    def _alike(self, nodes: list[Node]) -> Node:
        first = nodes[0]
        if any(type(node) is not type(first) for node in nodes):
            raise _UnlikeError
        if isinstance(first, cst.ConcatenatedString) and len(set(map(key, nodes))) > 1:
            raise _UnlikeError  # its parts must be strings
        if isinstance(first, LITERALS):
            return first
        theirs = list(map(parts, nodes))
        shared = {name: self._value([p[name] for p in theirs], trees.role_of(first, name)) for name in theirs[0]}
        changes = {name: value for name, value in shared.items() if value is not None}
        return first.with_changes(**changes | {name: blank for name, blank in _BLANKS.items() if hasattr(first, name)})

    def _sequence(self, rows: list[Nodes], role: str) -> Nodes:
        """Statements that an edit only carries along become one placeholder, as do arguments of varying number."""
        is_block = any(isinstance(node, cst.BaseStatement) for row in rows for node in row)
        is_ragged = len(set(map(len, rows))) > 1
        may_run = is_block or (is_ragged and role == "Call.args")
        pieces = [_pieces(row, kept if may_run else set()) for row, kept in zip(rows, self.carried, strict=True)]
        if len(set(map(len, pieces))) > 1:
            raise _UnlikeError
        found: list[Node] = []
        for column in zip(*pieces, strict=True):
            if not all(isinstance(piece, tuple) for piece in column):
                found.append(self._node([_single(piece) for piece in column], role))
            elif name := self._known(column) or (None if self.is_after else self._add(Hole(column), "_run")):
                marker = cst.Name(name)
                found.append(cst.SimpleStatementLine([cst.Expr(marker)]) if is_block else cst.Arg(marker))
            else:
                raise _UnlikeError
        return tuple(found)

    def _known(self, seen: tuple[Nodes, ...]) -> str | None:
        return next((name for name, hole in self.holes.items() if key(hole.seen) == key(seen)), None)

    def _nested(self, seen: tuple[Nodes, ...]) -> str | None:
        """A placeholder for values that the code before has only somewhere within another placeholder."""
        if not self.is_after:
            return None
        for name, hole in self.holes.items():
            pairs = zip(hole.seen, seen, strict=True)
            roles = [{role for node, role in walk(outer) if key((node,)) == key(inner)} for outer, inner in pairs]
            if all(roles) and not hole.is_open:
                return self._add(Hole(seen, inside=name, role=min(set.intersection(*roles), default=None)))
        return None

    def _add(self, hole: Hole, suffix: str = "") -> str:
        self.holes[name := f"_anneal_{len(self.holes) + 1}{suffix}"] = hole
        return name


# An example's comments are about that example.
_BLANKS = {"leading_lines": (), "trailing_whitespace": cst.TrailingWhitespace(), "header": cst.TrailingWhitespace()}


def _keys(nodes: Nodes) -> set[str]:
    return {key(node) for node, _ in walk(nodes) if isinstance(node, cst.BaseStatement | cst.Arg)}


def _pieces(row: Nodes, carried: set[str]) -> list[Any]:
    """The nodes, with each run of carried ones as a tuple."""
    pieces: list[Any] = []
    for is_carried, group in groupby(row, lambda node: key(node) in carried):
        run = tuple(group)
        pieces += [run] if is_carried else run
    return pieces


def _single(piece: Node | Nodes) -> Node:
    if isinstance(piece, tuple) and len(piece) > 1:
        raise _UnlikeError
    return piece[0] if isinstance(piece, tuple) else piece


def patterns_of(examples: Sequence[Sequence[CodeEdit]]) -> list[Pattern]:
    """A pattern for each edit of fixes that make like edits in the same order; none if they do not."""
    if len(set(map(len, examples))) != 1:
        return []
    patterns = [generalise(column) for column in zip(*examples, strict=True)]
    return [pattern for pattern in patterns if pattern] if all(patterns) else []


def distinct(edits: Sequence[CodeEdit]) -> list[CodeEdit]:
    """The edits that give a pattern, keeping the first of those that give the same one."""
    found: dict[Any, CodeEdit] = {}
    for edit in edits:
        if pattern := generalise([edit]):
            found.setdefault(pattern.identity, edit)
    return list(found.values())


def outline(edits: Sequence[CodeEdit]) -> list[list[str]]:
    """The kinds of node that the edits leave at their top. Only fixes that agree in this are worth comparing."""

    def kinds(edit: CodeEdit) -> list[str]:
        kept = key(_tree(edit.before, edit.place) or ())
        return [type(node).__name__ for node in _tree(edit.after, edit.place) or () if key(node) not in kept]

    return list(map(kinds, edits))
