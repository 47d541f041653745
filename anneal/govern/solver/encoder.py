"""Conditions as SMT terms.

The encoding allows all that the evaluator can do, and more where a term is not modelled. So "impossible" is a
proof, while a model is only a lead, which the evaluator has to confirm.
"""

from collections.abc import Callable

from anneal.conditions import tree as c
from anneal.conditions.functions import function_named
from anneal.conditions.values import is_number
from anneal.govern.solver import claims
from anneal.govern.solver.shapes import ANYTHING, Shape, shape_of
from anneal.govern.solver.smt import conjoin, disjoin
from anneal.govern.solver.substitution import bind, reads
from anneal.govern.solver.symbols import Symbols, Value, kinds_of
from anneal.model.graph import Graph

_WITNESS_ITEMS = 2  # enough for a list to hold one member that passes a test and one that fails it
_MAX_RELATED = 50  # questions about one tool are related in pairs, which is quadratic


class Encoder:
    """The terms of one call's facts. Encoders with different names share the context and nothing else."""

    def __init__(self, symbols: Symbols, graph: Graph | None, tool: str | None, name: object = None) -> None:
        self.symbols, self.graph, self.tool, self.name = symbols, graph, tool, name
        self.require = symbols.session.require
        self.terms: dict[c.Expr, Value] = {}
        self.shapes: dict[c.Expr, Shape] = {}
        self.unmodelled: list[c.Expr] = []
        self._questions: dict[str, list[c.Past]] = {}

    def claim(self, claim: claims.Claim, other: Callable[[claims.Leaf], str] | None = None) -> str:
        """`other` gives the terms of the leaves that are not about this moment."""
        match claim:
            case bool():
                return str(claim).lower()
            case claims.Is(condition, value):
                return self.term(condition).among("yes" if value else "no")
            case claims.Untrue(inner):
                return f"(not {self.claim(inner, other)})"
            case claims.AllOf(parts):
                return conjoin([self.claim(part, other) for part in parts])
        assert other is not None
        return other(claim)

    def term(self, expr: c.Expr) -> Value:
        if (known := self.terms.get(expr)) is None:
            known = self.terms[expr] = self._encode(expr)
        return known

    def _encode(self, expr: c.Expr) -> Value:
        match expr:
            case c.Const(value):
                return self.symbols.constant(value)
            case c.Fact(name):
                return self._fact(expr, name)
            case c.Get():
                return self._get(expr)
            case c.Not(operand):
                return self._verdict(self.term(operand).among("no"), self.term(operand).among("yes"))
            case c.And(operands) | c.Or(operands):
                values = [self.term(operand) for operand in operands]
                true, false = (conjoin, disjoin) if isinstance(expr, c.And) else (disjoin, conjoin)
                return self._verdict(true(v.among("yes") for v in values), false(v.among("no") for v in values))
            case c.Compare():
                return self._compare(expr)
            case c.Arith():
                return self._calculate(expr)
            case c.Items() | c.Object():
                return self._literal(expr)
            case c.Past():
                return self._past(expr)
            case c.Apply():
                return self._apply(expr)
        assert isinstance(expr, c.Over), "a variable is bound before it is encoded"
        return self._fold(expr)

    def _verdict(self, true: str, false: str) -> Value:
        return self.symbols.value(f"(verdict {true} {false})")

    def _test(self, known: str, true: str) -> Value:
        return self.symbols.value(f"(ite {known} (ite {true} yes no) unsure)")

    def _number(self, known: str, number: str) -> Value:
        return self.symbols.value(f"(ite {known} number unsure)", number)

    def _key(self, expr: c.Expr) -> object:
        return expr if reads(expr) <= {"context"} else (self.name, expr)

    def _data(self, kind: str, number: str) -> Value:
        """A value that comes from outside."""
        value, symbols = self.symbols.value(kind, number), self.symbols
        self.require(f"(=> {value.among('null', 'yes', 'no')} (= {value.number} 0.0))")
        self.require(f"(=> {value.among('text')} (>= {value.number} 0.0))")
        symbols.likes.append(f"(not {value.among('missing', 'null')})")
        symbols.likes.append(f"(=> {value.among('text')} (> {value.number} 0.0))")
        symbols.likes.append(f"(=> {value.among('number')} (and (is_int {number}) (>= {number} 0.0)))")
        return value

    def _declared(self, part: str, tool: str | None = None) -> Shape:
        """A mined schema tells what has been seen, not what can be, so it rules nothing out."""
        if self.graph is None or self.graph.mined:
            return ANYTHING
        holder = self.graph if part == "context" else self.graph.tools.get(tool or "")
        return shape_of(getattr(holder, part)) if holder else ANYTHING

    def _fact(self, expr: c.Expr, name: str) -> Value:
        key = self._key(expr)
        if name in ("args", "context"):
            self.shapes[expr] = self._declared(name, self.tool)
            return Value("record", self.symbols.free(key, "Real"))
        value = self._data(self.symbols.free(key, "Kind"), self.symbols.free(key, "Real"))
        self.require(value.among("text", "missing"))
        if name == "state" and self.graph:
            states = [self.symbols.constant(name) for name, node in self.graph.nodes.items() if node.kind == "state"]
            self.require(disjoin([value.among("missing"), *map(value.equals, states)]))
        return value

    def _get(self, expr: c.Get) -> Value:
        base, key = self.term(expr.base), self.term(expr.key)
        name = expr.key.value if isinstance(expr.key, c.Const) else None
        if isinstance(expr.base, c.Object) and isinstance(name, str):
            member = dict(expr.base.fields).get(name)
            found = self.term(member) if member else Value("missing")
            return self.symbols.value(f"(ite {base.among('unsure')} unsure {found.kind})", found.number)
        stored = self._data(f"(field_kind {base} {key})", f"(field_value {base} {key})")
        keyed = f"(and {base.among('record')} {key.among('text')})"
        indexed = "false"
        outer = self.shapes.get(expr.base, ANYTHING)
        shape = self.shapes[expr] = outer.field(name if isinstance(name, str) else None)
        left_out = stored.among("missing") if shape.optional else "false"
        self.require(f"(=> {keyed} (or {left_out} {self.symbols.fits(stored, shape)}))")
        if not isinstance(name, str):
            size = f"(to_real (size {base}))"
            indexed = f"(and {base.among('list')} {key.among('number')} (is_int {key.number}))"
            indexed = f"(and {indexed} (<= (- {size}) {key.number}) (< {key.number} {size}))"
            self.require(f"(=> {indexed} {self.symbols.fits(stored, outer.item())})")
            self.shapes[expr] = Shape((*shape.options, *outer.item().options), outer.root)
        unsure = f"(or {base.among('unsure')} (gap {key.kind}))"
        return self.symbols.value(
            f"(ite {unsure} unsure (ite (or {keyed} {indexed}) {stored.kind} missing))", stored.number
        )

    def _literal(self, expr: c.Items | c.Object) -> Value:
        named = dict(expr.fields) if isinstance(expr, c.Object) else dict(enumerate(expr.items))
        whole = Value("record" if isinstance(expr, c.Object) else "list", self.symbols.free(self._key(expr), "Real"))
        members = {self.symbols.constant(key): self.term(part) for key, part in named.items()}
        broken = self.symbols.define("Bool", disjoin(f"(gap {member.kind})" for member in members.values()))
        stored = [
            Value(f"(field_kind {whole} {k})", f"(field_value {whole} {k})").equals(v) for k, v in members.items()
        ]
        self.require(f"(or {broken} (and (= (size {whole}) {len(members)}) {conjoin(stored)}))")
        return self.symbols.value(f"(ite {broken} unsure {whole.kind})", whole.number)

    def _same(self, left: c.Expr, right: c.Expr) -> str:
        if isinstance(left, c.Items) and isinstance(right, c.Items):
            return conjoin(map(self._same, left.items, right.items)) if len(left.items) == len(right.items) else "false"
        if isinstance(left, c.Object) and isinstance(right, c.Object):
            one, other = dict(left.fields), dict(right.fields)
            return conjoin(self._same(one[k], other[k]) for k in one) if one.keys() == other.keys() else "false"
        return self.term(left).equals(self.term(right))

    def _compare(self, expr: c.Compare) -> Value:
        if expr.op in ("!=", "not in"):
            return self.term(c.Not(c.Compare("==" if expr.op == "!=" else "in", expr.left, expr.right)))
        if expr.op == "in":
            return self._contains(expr)
        left, right = self.term(expr.left), self.term(expr.right)
        booleans = conjoin(side.among("yes", "no") for side in (left, right))
        self.symbols.likes.append(f"(or (= {left.kind} {right.kind}) {booleans})")
        self.symbols.likes.append(f"(not {left.among('list', 'record')})")
        if expr.op == "==":
            return self._test(f"(not (or (gap {left.kind}) (gap {right.kind})))", self._same(expr.left, expr.right))
        alike = f"(and (= {left.kind} {right.kind}) {left.among('number', 'text')})"
        return self._test(alike, f"({expr.op} {left.number} {right.number})")

    def _contains(self, expr: c.Compare) -> Value:
        item, symbols = self.term(expr.left), self.symbols
        if isinstance(expr.right, c.Items):
            gaps = disjoin(f"(gap {self.term(part).kind})" for part in (expr.left, *expr.right.items))
            return self._test(f"(not {gaps})", disjoin(self._same(expr.left, part) for part in expr.right.items))
        holder, keyed = self.term(expr.right), self.term(c.Get(expr.right, expr.left))
        inside = self._unmodelled(expr, "in", "Bool")
        if not isinstance(expr.right, c.Fact | c.Const):
            members = self._first_members(expr.right)
            found = disjoin(member.equals(item) for member in map(self.term, members))
            symbols.needs.append(f"(=> {holder.among('list')} (= {inside} {found}))")
            symbols.likes.append(holder.among("list"))
        searchable = f"(or {holder.among('list', 'record')} (and {holder.among('text')} {item.among('text')}))"
        true = f"(ite {holder.among('record')} (not (gap {keyed.kind})) {inside})"
        return self._test(f"(and {searchable} (not (gap {item.kind})))", true)

    def _first_members(self, source: c.Expr) -> list[c.Expr]:
        """A witness keeps a list so short that these are all its members."""
        whole = self.term(source)
        self.symbols.needs.append(f"(=> {whole.among('list')} (<= 0 (size {whole}) {_WITNESS_ITEMS}))")
        return [c.at(source, index) for index in range(_WITNESS_ITEMS)]

    def _unmodelled(self, expr: c.Expr, function: str, sort: str) -> str:
        self.unmodelled.append(expr)
        return self.symbols.free(function, sort, [self.term(part) for part in c.parts(expr)])

    def _calculate(self, expr: c.Arith) -> Value:
        left, right, op = self.term(expr.left), self.term(expr.right), expr.op
        numbers = f"(and {left.among('number')} {right.among('number')})"
        fixed = [isinstance(side, c.Const) and is_number(side.value) for side in (expr.left, expr.right)]
        if op == "+" and not any(fixed):
            texts = f"(and {left.among('text')} {right.among('text')})"
            number = f"(ite {texts} {self._unmodelled(expr, op, 'Real')} (+ {left.number} {right.number}))"
            self.symbols.likes.append(numbers)
            return self.symbols.value(f"(ite {numbers} number (ite {texts} text unsure))", number)
        if op in ("+", "-") or (op == "*" and any(fixed)):
            return self._number(numbers, f"({op} {left.number} {right.number})")
        if op != "*":
            numbers = f"(and {numbers} (distinct {right.number} 0.0))"
        if op == "*" or not fixed[1]:
            return self._number(numbers, self._unmodelled(expr, op, "Real"))
        if expr.right == c.Const(0):
            return Value("unsure")
        floor = f"(to_real (to_int (/ {left.number} {right.number})))"
        answers = {
            "/": f"(/ {left.number} {right.number})",
            "//": floor,
            "%": f"(- {left.number} (* {right.number} {floor}))",
        }
        return self._number(numbers, answers[op])

    def _apply(self, expr: c.Apply) -> Value:
        function, symbols = function_named(expr.function), self.symbols
        theory, operands = function.theory, [self.term(operand) for operand in expr.operands]
        if theory.measure:
            symbols.measure(theory.measure, self.graph.machine.classes if self.graph else {})
        self.require(theory.axiom.format(*operands))
        if theory.preferred != "true":
            symbols.likes.append(theory.preferred.format(*operands))
        known = [value.among(*kinds_of(types)) for value, types in zip(operands, function.takes, strict=True) if types]
        if theory.defined:
            known.append(theory.defined.format(*operands))
        elif not (function.check_constant and isinstance(expr.operands[-1], c.Const)):
            known.append(symbols.free((expr.function, "defined"), "Bool", operands))
        sort = "Bool" if function.gives == "boolean" else "Real"
        answer = theory.value.format(*operands) if theory.value else self._unmodelled(expr, expr.function, sort)
        if function.gives == "boolean":
            return self._test(conjoin(known), answer)
        [kind] = kinds_of([function.gives])
        return symbols.value(f"(ite {conjoin(known)} {kind} unsure)", answer)

    def _fold(self, over: c.Over) -> Value:
        source, symbols = self.term(over.source), self.symbols
        if isinstance(over.source, c.Items):
            exact = self._unrolled(over, [("true", member) for member in over.source.items])
            return symbols.value(f"(ite {source.among('list')} {exact.kind} unsure)", exact.number)
        key, size = self._key(over), f"(size {source})"
        value = Value(symbols.free(key, "Kind"), symbols.free(key, "Real") if over.fold == c.Fold.SUM else "0.0")
        self.require(value.among("unsure", "number") if over.fold == c.Fold.SUM else value.among("unsure", "yes", "no"))
        self.require(f"(or {source.among('list', 'record')} {value.among('unsure')})")
        self.require(f"(>= {size} 0)")
        members = [(f"(> {size} {index})", member) for index, member in enumerate(self._first_members(over.source))]
        short = f"(and {source.among('list')} (<= {size} {_WITNESS_ITEMS}))"
        self.require(f"(=> {short} {value.equals(self._unrolled(over, members))})")
        symbols.needs.append(f"(not {source.among('record')})")
        return value

    def _unrolled(self, over: c.Over, members: list[tuple[str, c.Expr]]) -> Value:
        """The fold over those of the members that are there."""
        keep = over.keep or c.TRUE
        rows = [
            (there, bind(keep, over.var, member), bind(over.element, over.var, member)) for there, member in members
        ]
        if over.fold == c.Fold.SUM:
            terms = [
                (f"(and {there} (not {self.term(k).among('no')}))", self.term(k), self.term(e)) for there, k, e in rows
            ]
            known = conjoin(f"(=> {counts} (and {k.among('yes')} {e.among('number')}))" for counts, k, e in terms)
            total = " ".join(f"(ite {counts} {e.number} 0.0)" for counts, _, e in terms)
            return self._number(known, f"(+ 0.0 0.0 {total})")
        # `all` is false just where `any` of the opposite is true.
        hits = [(there, self.term(c.And((k, e if over.fold == c.Fold.ANY else c.Not(e))))) for there, k, e in rows]
        some = disjoin(f"(and {there} {hit.among('yes')})" for there, hit in hits)
        none = conjoin(f"(=> {there} {hit.among('no')})" for there, hit in hits)
        return self._verdict(some, none) if over.fold == c.Fold.ANY else self._verdict(none, some)

    def _past(self, past: c.Past) -> Value:
        known = conjoin(f"(not (gap {self.term(part).kind}))" for _, part in past.where)
        called, count = self._answer(past, "called", "Bool"), self._answer(past, "count", "Int")
        if past.question == c.Query.CALLED:
            self._relate(past, known)
            return self._test(known, called)
        self.term(c.Past(c.Query.CALLED, past.tool, past.where))
        if past.question == c.Query.COUNT:
            return self._number(known, f"(to_real {count})")
        result = self._data(self._answer(past, "result", "Kind"), self._answer(past, "result", "Real"))
        self.shapes[past] = self._declared("result", past.tool)
        self.require(self.symbols.fits(result, self.shapes[past]))
        return self.symbols.value(f"(ite {known} (ite {called} {result.kind} missing) unsure)", result.number)

    def _answer(self, past: c.Past, question: str, sort: str) -> str:
        key = (self.name, question, past.tool, tuple(name for name, _ in past.where))
        return self.symbols.free(key, sort, [self.term(part) for _, part in past.where])

    def _relate(self, past: c.Past, known: str) -> None:
        """A call that answers one question also answers each that asks for fewer arguments."""
        called, count = self._answer(past, "called", "Bool"), self._answer(past, "count", "Int")
        self.require(f"(>= {count} (ite {called} 1 0))")
        self.symbols.needs.append(f"(=> {known} (= {called} (> {count} 0)))")  # nothing in flight
        self.symbols.likes.append(f"(<= {count} 1)")
        for _, part in past.where:
            self.symbols.likes.append(self.term(part).among("text", "number"))
        earlier = self._questions.setdefault(past.tool, [])
        for other in earlier[:_MAX_RELATED]:
            wide, narrow = sorted((past, other), key=lambda question: len(question.where))
            wanted = dict(narrow.where)
            if dict(wide.where).keys() < wanted.keys():
                agree = conjoin(self.term(part).equals(self.term(wanted[name])) for name, part in wide.where)
                implied = f"(=> {self._answer(narrow, 'called', 'Bool')} {self._answer(wide, 'called', 'Bool')})"
                fewer = f"(<= {self._answer(narrow, 'count', 'Int')} {self._answer(wide, 'count', 'Int')})"
                self.require(f"(=> {agree} (and {implied} {fewer}))")
        earlier.append(past)
