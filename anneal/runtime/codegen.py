"""Compiling a condition to a Python function.

The source text is made of fixed fragments only. Every name, key and constant from a patch is bound by reference, so
nothing in a patch can become code, and conditions of one shape share one compiled body. Each shortcut checks the exact
type that it is right for, and leaves all else to the reference operation.
"""

from collections.abc import Callable
from functools import lru_cache
from sys import intern
from types import MethodType
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions import values as v
from anneal.conditions.evaluator import evaluate, fold
from anneal.conditions.facts import Facts
from anneal.conditions.functions import function_named

Compiled = Callable[[Facts], Any]

_FACTS = {name: f"f.{name}" for name in c.FACTS}
_OPERATORS = {op: op for op in ("==", "!=", "<", "<=", ">", ">=", "in", "not in")}
_DEPTH_PER_BODY = 24  # Python refuses more than 200 open brackets, so deeper parts get a function of their own


def _items(*members: Any) -> Any:
    return v.UNKNOWN if v.MISSING in members or v.UNKNOWN in members else list(members)


def _object(keys: tuple[str, ...], *members: Any) -> Any:
    return v.UNKNOWN if v.MISSING in members or v.UNKNOWN in members else dict(zip(keys, members, strict=True))


def _past(facts: Facts, question: c.Query, tool: str, wanted: Any) -> Any:
    return v.UNKNOWN if wanted is v.UNKNOWN else facts.history.ask(question, tool, wanted)


def _record(facts: Facts, wanted: Any) -> Any:
    return v.UNKNOWN if wanted is v.UNKNOWN else facts.history.record(wanted)


_NAMES = {"M": v.MISSING, "U": v.UNKNOWN, "get": v.get, "compare": v.compare, "calculate": v.calculate}
_NAMES |= {"negate": v.negate, "fold": fold, "items": _items, "object": _object, "record": _record, "past": _past}


@lru_cache(maxsize=4096)
def _function(code: str) -> Any:
    return eval(compile(f"lambda c, f: {code}", "<anneal>", "eval"), dict(_NAMES))


@lru_cache(maxsize=4096)
def shared(texts: frozenset[str]) -> frozenset[str]:
    """One object for equal sets. With thousands of rules, fetching their constants from memory is most of the cost."""
    return frozenset(map(intern, texts))


class _Writer:
    """Writes one expression over `f`, the facts, and `c`, the constants."""

    def __init__(self) -> None:
        self.bound: list[Any] = []
        self.locals = 0

    def function(self, code: str) -> Compiled:
        return MethodType(_function(code), tuple(self.bound))

    def bind(self, value: Any) -> str:
        self.bound.append(intern(value) if type(value) is str else value)
        return f"c[{len(self.bound) - 1}]"

    def local(self) -> str:
        self.locals += 1
        return f"t{self.locals}"

    def code(self, expr: c.Expr, names: dict[str, str], depth: int = 0) -> str:
        """`names` maps each loop variable in scope to its local."""
        if depth > _DEPTH_PER_BODY:
            return self._apart(expr, names)
        depth += 1
        match expr:
            case c.Get(base, c.Const(str(key))):
                name = self.bind(key)
                return f"(t.get({name}, M) if type(t := {self.code(base, names, depth)}) is dict else get(t, {name}))"
            case c.Fact(name):
                return _FACTS[name]
            case c.Compare(op, left, right):
                return self._comparison(_OPERATORS[op], self.code(left, names, depth), right, names, depth)
            case c.Const(value):
                return self.bind(value)
            case c.And(operands) | c.Or(operands):
                decisive, other = ("False", "True") if isinstance(expr, c.And) else ("True", "False")
                slots = [(self.local(), self.code(operand, names, depth)) for operand in operands]
                any_decisive = " or ".join(f"({slot} := {code}) is {decisive}" for slot, code in slots)
                all_other = " and ".join(f"{slot} is {other}" for slot, _ in slots)
                return f"({decisive} if {any_decisive} else {other} if {all_other} else U)"
            case c.IfElse():
                test, then, otherwise = (self.code(part, names, depth) for part in c.parts(expr))
                slot = self.local()
                return f"({then} if ({slot} := {test}) is True else {otherwise} if {slot} is False else U)"
            case c.Object() if all(isinstance(part, c.Const | c.Object | c.Items) for part in c.walk(expr)):
                return self.bind(evaluate(expr, Facts()))  # a table is built once
            case c.Var(name):
                return names[name]
            case c.Over(kind, element, var, source, keep):
                inner = {**names, var: self.local()}
                row = f"({self.code(keep or c.TRUE, inner, depth)}, {self.code(element, inner, depth)})"
                return f"fold({self.bind(kind)}, {self.code(source, names, depth)}, lambda {inner[var]}: {row})"
        return self._call(expr, ", ".join(self.code(part, names, depth) for part in c.parts(expr)))

    def _call(self, expr: c.Expr, operands: str) -> str:
        match expr:
            case c.Get():
                return f"get({operands})"
            case c.Not():
                return f"negate({operands})"
            case c.Arith(op):
                return f"calculate({self.bind(op)}, {operands})"
            case c.Apply(name):
                function = function_named(name)
                return f"{self.bind(function.compute)}({'f, ' if function.needs_facts else ''}{operands})"
            case c.Object(fields):
                return f"object({self.bind(tuple(key for key, _ in fields))}, {operands})"
            case c.Past(question, tool, where):
                return f"past(f, {self.bind(question)}, {self.bind(tool)}, {self._call(c.Object(where), operands)})"
            case c.Record(where):
                return f"record(f, {self._call(c.Object(where), operands)})"
        return f"items({operands})"

    def _comparison(self, op: str, left: str, right: c.Expr, names: dict[str, str], depth: int) -> str:
        if op in ("in", "not in"):
            if (members := constants(right)) is not None:
                texts = self.bind(shared(frozenset(member for member in members if type(member) is str)))
                return f"(t {op} {texts} if type(t := {left}) is str else compare('{op}', t, {self.bind(members)}))"
        elif isinstance(right, c.Const) and type(right.value) in (str, int, float):
            # Floats take the slow road, because of NaN.
            exact, value = "str" if isinstance(right.value, str) else "int", self.bind(right.value)
            return f"(t {op} {value} if type(t := {left}) is {exact} else compare('{op}', t, {value}))"
        return f"compare('{op}', {left}, {self.code(right, names, depth)})"

    def _apart(self, expr: c.Expr, names: dict[str, str]) -> str:
        writer = _Writer()
        inner = {name: writer.local() for name in names}
        part = writer.function(f"lambda {', '.join(inner.values())}: {writer.code(expr, inner)}")
        return f"{self.bind(part)}(f)({', '.join(names.values())})"


def constants(expr: c.Expr) -> list[Any] | None:
    """The members of a list literal that holds nothing but constants."""
    if not isinstance(expr, c.Items):
        return None
    members = [item.value for item in expr.items if isinstance(item, c.Const)]
    return members if len(members) == len(expr.items) else None


def compiled(expr: c.Expr) -> Compiled:
    """A function that gives what `evaluate(expr, facts)` gives."""
    writer = _Writer()
    return writer.function(writer.code(expr, {}))
