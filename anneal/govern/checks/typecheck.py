"""The names and types in one expression, held against the graph's schemas."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate
from anneal.conditions.facts import Facts
from anneal.conditions.functions import function_named
from anneal.conditions.printer import spell
from anneal.conditions.values import compare, is_gap, is_number, same
from anneal.errors import did_you_mean
from anneal.govern.checks.messages import abridged, shown
from anneal.govern.solver.shapes import ANYTHING, Shape, shape_of
from anneal.govern.solver.substitution import reads
from anneal.model.coercion import json_type, types_of
from anneal.model.graph import Graph

NUMBER, TEXT, BOOLEAN = {"number"}, {"string"}, {"boolean"}
CONTAINER = {"array", "object"}
_BOUNDS = {"minimum": ">=", "maximum": "<=", "exclusiveMinimum": ">", "exclusiveMaximum": "<"}
Scope = Mapping[c.Expr, Shape]
"""The shape of each loop variable."""


class TypeProblem(NamedTuple):
    check: str
    text: str
    hint: str | None = None
    by_schema: bool = True
    """It rests on a schema, which may have been mined."""


def _of_type(name: str) -> Shape:
    return Shape(({"type": name},), optional=False)


def _one_of(shapes: list[Shape]) -> Shape:
    """The types of several shapes. Their fields are kept only where they come from one schema."""
    roots = [shape.root for shape in shapes if shape.root is not None]
    if any(root is not roots[0] and "$defs" in root for root in roots):
        return ANYTHING
    return Shape(tuple(option for shape in shapes for option in shape.options), next(iter(roots), None))


def _merged(objects: Shape) -> Shape:
    """One object with the fields of all."""
    fields: dict[str, list[Any]] = {}
    for option in objects.options:
        for name, schema in option.get("properties", {}).items():
            fields.setdefault(name, []).append(schema)
    properties = {name: {"anyOf": schemas} for name, schemas in fields.items()}
    return Shape(({"type": "object", "properties": properties},), objects.root)


def _kinds(shape: Shape) -> set[str]:
    return {"number" if name == "integer" else name for name in shape.types}


class TypeChecker:
    """Collects the complaints about expressions that are read at a call of `tool`."""

    def __init__(self, graph: Graph | None, tool: str | None) -> None:
        self.graph, self.tool = graph, tool
        self.complaints: list[TypeProblem] = []
        self.optional: list[c.Expr] = []
        """The facts read that a schema lists without requiring them."""
        self._sources: dict[c.Expr, str | None] = {}
        """For each loop variable in scope, the argument that it runs over."""

    def schema(self, tool: str | None, part: str) -> Shape:
        known = self.graph.tools.get(tool or "") if self.graph else None
        return shape_of(getattr(known, part)) if known else ANYTHING

    def exists(self, kind: str, name: str) -> None:
        if self.graph is None:
            return
        states = [name for name, node in self.graph.nodes.items() if node.kind == "state"]
        known = states if kind == "state" else list(self.graph.tools if kind == "tool" else self.graph.classes)
        if name not in known:
            text = f"names the {kind} {name!r}, which the graph lacks"
            self.complaints.append(TypeProblem("existence", text, did_you_mean(name, known), by_schema=kind == "class"))

    def expect(self, expr: c.Expr, wanted: set[str], scope: Scope) -> Shape:
        shape = self.shape(expr, scope)
        if wanted and (kinds := _kinds(shape)) and not kinds & wanted:
            self._mistyped(expr, f"uses {spell(expr)} as {_either(wanted)}, but it is {_either(kinds)}")
        return shape

    def _mistyped(self, expr: c.Expr, text: str, hint: str | None = None) -> None:
        self.complaints.append(TypeProblem("type", text, hint, by_schema=bool(reads(expr))))

    def shape(self, expr: c.Expr, scope: Scope) -> Shape:
        match expr:
            case c.Const(value):
                return _of_type(json_type(value))
            case c.Var() | c.Get(c.Var()) if expr in scope:
                return scope[expr]
            case c.Fact("args"):
                return self.schema(self.tool, "args")
            case c.Fact("context"):
                return shape_of(self.graph.context) if self.graph else ANYTHING
            case c.Fact():
                return _of_type("string")
            case c.Get():
                return self._get(expr, scope)
            case c.Past(question, tool, where):
                self.arguments(tool, where, scope)
                return self._answer(question, tool)
            case c.Record():
                return self._record(expr, scope)
            case c.IfElse(test, then, otherwise):
                self.expect(test, BOOLEAN, scope)
                return _one_of([self.shape(then, scope), self.shape(otherwise, scope)])
            case c.Compare():
                self._compare(expr, scope)
            case c.Arith(op):
                sides = [self.expect(side, NUMBER | TEXT if op == "+" else NUMBER, scope) for side in c.parts(expr)]
                return _of_type("number") if op != "+" or NUMBER in map(_kinds, sides) else ANYTHING
            case c.Apply(function, operands):
                signature, noted = function_named(function), len(self.optional)
                for operand, wanted in zip(operands, signature.takes, strict=True):
                    self.expect(operand, set(wanted), scope)
                if function == "has":
                    del self.optional[noted:]
                if function == "is_a" and isinstance(name_of := operands[1], c.Const):
                    self._class(str(name_of.value))
                return _of_type(signature.gives)
            case c.Over():
                return self._fold(expr, scope)
            case c.Items() | c.Object():
                for part in c.parts(expr):
                    self.shape(part, scope)
                return _of_type("array" if isinstance(expr, c.Items) else "object")
            case _:
                for part in c.parts(expr):
                    self.expect(part, BOOLEAN, scope)
        return _of_type("boolean")

    def _answer(self, question: c.Query, tool: str) -> Shape:
        result = self.schema(tool, "result")
        match question:
            case c.Query.CALLED:
                return _of_type("boolean")
            case c.Query.COUNT | c.Query.POSITION:
                return _of_type("integer")
            case c.Query.RESULT:
                return result
            case c.Query.RESULTS:
                return Shape(({"type": "array", "items": result.root or {}},), result.root, optional=False)

    def _record(self, record: c.Record, scope: Scope) -> Shape:
        """A record may have any field of any object, in any tool's result, that has its keys."""
        for name, value in record.where:
            self.shape(value, scope)
            self._same_key(f"looks up a record by {name}", {name}, value)
        if not (self.graph and self.graph.tools):
            return _of_type("object")
        results = [self.schema(tool, "result") for tool in self.graph.tools]
        objects = [holder for result in results for holder in result.objects()]
        keys = {name for name, _ in record.where}
        if holders := [holder for holder in objects if keys <= set(holder.names)]:
            shape = _merged(_one_of(holders))
            for name, value in record.where:
                self._assign(f"a record's {name}", shape.field(name), value, scope)
            self._has_key(record)
            return shape
        if objects and all(result.types for result in results) and not keys <= self.graph.keys.keys():
            known = self.graph.keys or [name for holder in objects for name in holder.names]
            text = f"reads {spell(record)}, but no tool returns an object with {abridged(sorted(keys))}"
            self.complaints.append(TypeProblem("existence", text, did_you_mean(min(keys), known)))
        else:
            self._has_key(record)
        return _of_type("object")

    def _has_key(self, record: c.Record) -> None:
        """Without a key, the fields of different things would be merged."""
        names = [name for name, _ in record.where]
        if self.graph and self.graph.keys and self.graph.keys.keys().isdisjoint(names):
            text = f"reads {spell(record)}, but the graph has no key {' or '.join(names)}"
            hint = f"use one of {abridged(self.graph.keys)}, or add it to the graph's `keys`"
            self.complaints.append(TypeProblem("existence", text, hint))

    def _argument(self, expr: c.Expr) -> str | None:
        """The dotted path of the argument that `expr` is, or is an item of."""
        match expr:
            case c.Fact("args"):
                return ""
            case c.Var() | c.Get(c.Var()) if expr in self._sources:
                return self._sources[expr]
            case c.Get(base, c.Const(key)) if (path := self._argument(base)) is not None:
                return f"{path}.{key}".removeprefix(".") if isinstance(key, str) else path
        return None

    def _carried(self, tool: str | None, path: str | None) -> set[str]:
        keys = self.graph.keys if self.graph else {}
        return {name for name, key in keys.items() if path in key.taken_by.get(tool or "", ())}

    def _same_key(self, use: str, wanted: set[str], value: c.Expr) -> None:
        """Two keys that some argument carries both of are two names for the same things."""
        keys = self.graph.keys if self.graph else {}
        path = self._argument(value)
        carried = self._carried(self.tool, path)
        if not (path and carried and wanted & keys.keys()) or path.rpartition(".")[2] in wanted:
            return
        places = [(tool, at) for name in wanted for tool, paths in keys[name].taken_by.items() for at in paths]
        if not any(carried & self._carried(*place) for place in places):
            text = f"{use}, but {spell(value)} carries the key {' or '.join(sorted(carried))}"
            fitting = sorted({at for tool, at in places if tool == self.tool})
            hint = f"{self.tool} takes it as {abridged(fitting)}" if fitting else None
            self.complaints.append(TypeProblem("type", text, hint))

    def _fold(self, over: c.Over, scope: Scope) -> Shape:
        holder = self.expect(over.source, CONTAINER, scope)
        inner = {**scope, c.Var(over.var): holder.item() if holder.types == {"array"} else ANYTHING}
        if len(names := c.loop_names(over.var)) > 1:
            sides = [self.shape(side, scope).item() for side in c.parts(over.source)]
            inner |= dict(zip(names.values(), sides, strict=True))
        outer, sources = self._sources, c.parts(over.source) if len(names) > 1 else [over.source]
        self._sources = outer | dict(zip(names.values(), map(self._argument, sources), strict=True))
        self.expect(over.keep or c.TRUE, BOOLEAN, inner)
        shape = self._folded(over, scope, inner)
        self._sources = outer
        return shape

    def _folded(self, over: c.Over, scope: Scope, inner: Scope) -> Shape:
        match over.fold:
            case c.Fold.ANY | c.Fold.ALL:
                self.expect(over.element, BOOLEAN, inner)
                return _of_type("boolean")
            case c.Fold.SUM:
                self.expect(over.element, NUMBER, inner)
                return _of_type("number")
            case c.Fold.MIN | c.Fold.MAX:
                members = over.source.items if isinstance(over.source, c.Items) else ()
                kinds = [
                    _kinds(self.expect(member, NUMBER | TEXT, scope))
                    for member in members
                    if over.element == c.Var(over.var)
                ]
                kinds.append(_kinds(self.expect(over.element, NUMBER | TEXT, inner)))
                if NUMBER in kinds and TEXT in kinds:
                    self._mistyped(over, f"compares a number with text in {spell(over)}")
                return _of_type("number") if NUMBER in kinds else _of_type("string") if TEXT in kinds else ANYTHING

    def _class(self, name: str) -> None:
        if self.graph and not any(name in members for members in self.graph.classes.values()):
            self.exists("class", name)

    def _get(self, expr: c.Get, scope: Scope) -> Shape:
        holder = self.expect(expr.base, CONTAINER, scope)
        key = self.shape(expr.key, scope)
        if isinstance(expr.base, c.Object):
            return self._row(expr, expr.base, key, scope)
        if isinstance(expr.key, c.Const) and isinstance(name := expr.key.value, str):
            shape = self._field(holder, name, f"reads {spell(expr)}")
            if shape.optional and name in holder.names:
                self.optional.append(expr)
            return shape
        if self.graph and self.graph.mined and holder.types == {"object"} and not holder.names:
            return holder.field(None)
        return holder.item() if holder.types == {"array"} else ANYTHING

    def _row(self, expr: c.Get, table: c.Object, key: Shape, scope: Scope) -> Shape:
        rows = dict(table.fields)
        if _kinds(key) and "string" not in _kinds(key):
            self._mistyped(expr, f"looks up {spell(expr.key)} in a table, but it is {_either(_kinds(key))}, not text")
        for name in rows if key.choices else ():
            self._comparable(expr.key, key, c.Const(name))
        return _one_of([self.shape(value, scope) for value in rows.values()]) if rows else ANYTHING

    def _field(self, holder: Shape, name: str, use: str) -> Shape:
        """JSON Schema allows unlisted keys by default, but where some are listed another is far likelier a slip."""
        objects = [option for option in holder.options if "object" in (types_of(option) or {"object"})]
        if objects and name not in holder.names and not any(map(_takes_any_key, objects)):
            hint = did_you_mean(name, holder.names)
            self.complaints.append(TypeProblem("existence", f"{use}, which the schema does not have", hint))
            return ANYTHING
        return holder.field(name)

    def _compare(self, expr: c.Compare, scope: Scope) -> None:
        if expr.op in ("in", "not in"):
            left = self.shape(expr.left, scope)
            self.expect(expr.right, CONTAINER | TEXT, scope)
            for item in expr.right.items if isinstance(expr.right, c.Items) else ():
                self._comparable(expr.left, left, item)
            return
        equality = expr.op in ("==", "!=")
        left, right = (self.expect(side, set() if equality else NUMBER | TEXT, scope) for side in c.parts(expr))
        if c.Const(None) in c.parts(expr):
            return
        if _kinds(left) and _kinds(right) and not _kinds(left) & _kinds(right):
            kinds = f"{_either(_kinds(left))} with {_either(_kinds(right))}"
            self._mistyped(expr, f"compares {kinds} in {spell(expr)}")
        elif equality:
            self._comparable(expr.left, left, expr.right)
            self._comparable(expr.right, right, expr.left)

    def _comparable(self, expr: c.Expr, shape: Shape, other: c.Expr) -> None:
        if not isinstance(other, c.Const) or other.value is None or isinstance(expr, c.Const):
            return
        if expr == c.Fact("state") and isinstance(other.value, str):
            self.exists("state", other.value)
        elif fault := _misfit(other.value, shape, bounds=False):
            self._mistyped(expr, f"compares {spell(expr)} with {shown(other.value)}, but it {fault[0]}", fault[1])

    def arguments(self, tool: str, args: tuple[tuple[str, c.Expr], ...], scope: Scope) -> None:
        """Arguments that are given to `tool`, or asked about."""
        self.exists("tool", tool)
        for name, value in args:
            wanted = self._field(self.schema(tool, "args"), name, f"gives {tool} the argument {name!r}")
            self._assign(f"{tool}'s {name}", wanted, value, scope)
            self._same_key(f"gives {tool} its {name}", self._carried(tool, name), value)

    def _assign(self, place: str, wanted: Shape, value: c.Expr, scope: Scope) -> None:
        kinds = _kinds(self.shape(value, scope))
        if not reads(value) and not is_gap(constant := evaluate(value, Facts())):
            if fault := _misfit(constant, wanted, bounds=True):
                self.complaints.append(
                    TypeProblem("type", f"gives {place} as {shown(constant)}, but it {fault[0]}", fault[1])
                )
        elif kinds and _kinds(wanted) and not kinds & _kinds(wanted):
            text = f"gives {place} as {spell(value)}, which is {_either(kinds)} and not {_either(_kinds(wanted))}"
            self.complaints.append(TypeProblem("type", text))
        for name, part in value.fields if isinstance(value, c.Object) else ():
            self._assign(f"{place}.{name}", self._field(wanted, name, f"gives {place} the key {name!r}"), part, scope)
        for part in value.items if isinstance(value, c.Items) and "array" in wanted.types else ():
            self._assign(f"an item of {place}", wanted.item(), part, scope)


def _takes_any_key(option: Mapping[str, Any]) -> bool:
    default = not option.get("properties")
    return option.get("additionalProperties", default) is not False or bool(
        option.keys() & {"patternProperties", "allOf"}
    )


def _misfit(value: Any, shape: Shape, *, bounds: bool) -> tuple[str, str | None] | None:
    """Why no value of this shape is `value`, with a hint."""
    if (choices := shape.choices) is not None:
        if any(same(value, choice) for choice in choices):
            return None
        hint = did_you_mean(value, [x for x in choices if isinstance(x, str)]) if isinstance(value, str) else None
        return f"can only be one of {abridged(map(shown, choices))}", hint
    names = {"number", "integer"} if is_number(value) and value == int(value) else {json_type(value)}
    options = [option for option in shape.options if names & (types_of(option) or names)]
    if shape.types and not options:
        return f"is {_either(shape.types)}", None
    broken = [_broken_bound(value, option) for option in options if bounds and is_number(value)]
    return (f"must be {broken[0]}", None) if broken and all(broken) else None


def _broken_bound(value: float, option: Mapping[str, Any]) -> str | None:
    return next((f"{op} {option[k]}" for k, op in _BOUNDS.items() if compare(op, value, option.get(k)) is False), None)


def _either(kinds: set[str]) -> str:
    words = {"array": "a list", "object": "an object", "string": "text", "null": "null", "integer": "an integer"}
    return " or ".join(words.get(kind, f"a {kind}") for kind in sorted(kinds))
