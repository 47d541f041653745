"""Conditions as SMT terms.

The encoding allows all that the evaluator can do, and more where a term is not modelled. So "impossible" is a
proof, while a model is only a lead, which the evaluator has to confirm.
"""

from collections.abc import Callable

from anneal.conditions import tree as c
from anneal.conditions.functions import Function, function_named
from anneal.conditions.values import is_number
from anneal.govern.solver import claims
from anneal.govern.solver.folds import encode_fold, first_members
from anneal.govern.solver.lookups import MAX_RELATED, LookupEncoder
from anneal.govern.solver.shapes import ANYTHING, Shape, shape_of
from anneal.govern.solver.smt import conjoin, disjoin
from anneal.govern.solver.substitution import reads
from anneal.govern.solver.symbols import Symbols, Value, kinds_of
from anneal.model.graph import Graph


class Encoder:
    """The terms of one call's facts. Encoders with different names share the context and nothing else."""

    def __init__(self, symbols: Symbols, graph: Graph | None, tool: str | None, name: object = None) -> None:
        self.symbols, self.graph, self.tool, self.name = symbols, graph, tool, name
        self.require = symbols.session.require
        self.terms: dict[c.Expr, Value] = {}
        self.shapes: dict[c.Expr, Shape] = {}
        self.unmodelled: list[c.Expr] = []
        self._lookups = LookupEncoder(self)
        self._affixes: dict[tuple[str, c.Expr], dict[str, str]] = {}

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
                return self.symbols.verdict(self.term(operand).among("no"), self.term(operand).among("yes"))
            case c.And(operands) | c.Or(operands):
                values = [self.term(operand) for operand in operands]
                true, false = (conjoin, disjoin) if isinstance(expr, c.And) else (disjoin, conjoin)
                return self.symbols.verdict(true(v.among("yes") for v in values), false(v.among("no") for v in values))
            case c.Compare():
                return self._compare(expr)
            case c.Arith():
                return self._calculate(expr)
            case c.Items() | c.Object():
                return self._literal(expr)
            case c.IfElse():
                test, then, otherwise = map(self.term, c.parts(expr))
                return self.symbols.first_of(
                    [(test.among("yes"), then), (test.among("no"), otherwise)], Value("unsure")
                )
            case c.Past():
                return self._lookups.past(expr)
            case c.Record():
                return self._lookups.record(expr)
            case c.Apply():
                return self._apply(expr)
        assert isinstance(expr, c.Over), "a variable is bound before it is encoded"
        return encode_fold(self, expr)

    def key(self, expr: c.Expr) -> object:
        return expr if reads(expr) <= {"context"} else (self.name, expr)

    def declared(self, part: str, tool: str | None = None) -> Shape:
        """A mined schema tells what has been seen, not what can be, so it rules nothing out."""
        if self.graph is None or self.graph.mined:
            return ANYTHING
        holder = self.graph if part == "context" else self.graph.tools.get(tool or "")
        return shape_of(getattr(holder, part)) if holder else ANYTHING

    def _fact(self, expr: c.Expr, name: str) -> Value:
        key = self.key(expr)
        if name in ("args", "context"):
            self.shapes[expr] = self.declared(name, self.tool)
            return Value("record", self.symbols.free(key, "Real"))
        value = self.symbols.data(self.symbols.free(key, "Kind"), self.symbols.free(key, "Real"))
        self.require(value.among("text", "missing"))
        if name == "state" and self.graph:
            states = [self.symbols.constant(name) for name, node in self.graph.nodes.items() if node.kind == "state"]
            self.require(disjoin([value.among("missing"), *map(value.equals, states)]))
        return value

    def _get(self, expr: c.Get) -> Value:
        base, key = self.term(expr.base), self.term(expr.key)
        name = expr.key.value if isinstance(expr.key, c.Const) else None
        unsure = f"(or {base.among('unsure')} (gap {key.kind}))"
        if isinstance(expr.base, c.Object):
            rows = dict(expr.base.fields)
            wanted = [name] if isinstance(name, str) else rows
            cases = [(key.equals(self.symbols.constant(k)), self.term(rows[k])) for k in wanted if k in rows]
            return self.symbols.first_of([(unsure, Value("unsure")), *cases], Value("missing"))
        if isinstance(name, str):
            self.symbols.note_field(name)
        stored = self.symbols.data(*base.field(key))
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
        return self.symbols.value(
            f"(ite {unsure} unsure (ite (or {keyed} {indexed}) {stored.kind} missing))", stored.number
        )

    def _literal(self, expr: c.Items | c.Object) -> Value:
        named = dict(expr.fields) if isinstance(expr, c.Object) else dict(enumerate(expr.items))
        whole = Value("record" if isinstance(expr, c.Object) else "list", self.symbols.free(self.key(expr), "Real"))
        members = {self.symbols.constant(key): self.term(part) for key, part in named.items()}
        broken = self.symbols.define("Bool", disjoin(f"(gap {member.kind})" for member in members.values()))
        stored = [whole.field(k).equals(v) for k, v in members.items()]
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
            return self.symbols.test(
                f"(not (or (gap {left.kind}) (gap {right.kind})))", self._same(expr.left, expr.right)
            )
        alike = f"(and (= {left.kind} {right.kind}) {left.among('number', 'text')})"
        self.symbols.orders.append((left, right))
        return self.symbols.test(alike, f"({expr.op} {left.number} {right.number})")

    def _contains(self, expr: c.Compare) -> Value:
        item, symbols = self.term(expr.left), self.symbols
        if isinstance(expr.right, c.Items):
            gaps = disjoin(f"(gap {self.term(part).kind})" for part in (expr.left, *expr.right.items))
            return self.symbols.test(f"(not {gaps})", disjoin(self._same(expr.left, part) for part in expr.right.items))
        holder, keyed = self.term(expr.right), self.term(c.Get(expr.right, expr.left))
        inside = self._unmodelled(expr, "in", "Bool")
        if not isinstance(expr.right, c.Fact | c.Const):
            members = first_members(self, expr.right)
            found = disjoin(member.equals(item) for member in map(self.term, members))
            symbols.needs.append(f"(=> {holder.among('list')} (= {inside} {found}))")
            symbols.likes.append(holder.among("list"))
        searchable = f"(or {holder.among('list', 'record')} (and {holder.among('text')} {item.among('text')}))"
        true = f"(ite {holder.among('record')} (not (gap {keyed.kind})) {inside})"
        return self.symbols.test(f"(and {searchable} (not (gap {item.kind})))", true)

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
            return self.symbols.number(numbers, f"({op} {left.number} {right.number})")
        if op != "*":
            numbers = f"(and {numbers} (distinct {right.number} 0.0))"
        if op == "*" or not fixed[1]:
            return self.symbols.number(numbers, self._unmodelled(expr, op, "Real"))
        if expr.right == c.Const(0):
            return Value("unsure")
        floor = f"(to_real (to_int (/ {left.number} {right.number})))"
        answers = {
            "/": f"(/ {left.number} {right.number})",
            "//": floor,
            "%": f"(- {left.number} (* {right.number} {floor}))",
        }
        return self.symbols.number(numbers, answers[op])

    def _apply(self, expr: c.Apply) -> Value:
        function, symbols = function_named(expr.function), self.symbols
        theory, operands = function.theory, [self.term(operand) for operand in expr.operands]
        if theory.measure:
            symbols.measure(theory.measure, self.graph.machine.classes if self.graph else {})
        known = [value.among(*kinds_of(types)) for value, types in zip(operands, function.takes, strict=True) if types]
        if theory.defined:
            known.append(theory.defined.format(*operands))
        elif not (function.check_constant and isinstance(expr.operands[-1], c.Const)):
            known.append(symbols.free((expr.function, "defined"), "Bool", operands))
        sort = "Bool" if function.gives == "boolean" else "Real"
        answer = theory.value.format(*operands) if theory.value else self._unmodelled(expr, expr.function, sort)
        self.require(theory.axiom.format(*operands, answer=answer))
        if theory.preferred != "true":
            symbols.likes.append(theory.preferred.format(*operands, answer=answer))
        if theory.tabulated:
            self._tabulate(expr, function, sort)
        if theory.affix:
            self._relate_affixes(expr, function, answer)
        if function.gives == "boolean":
            return symbols.test(conjoin(known), answer)
        [kind] = kinds_of([function.gives])
        return symbols.value(f"(ite {conjoin(known)} {kind} unsure)", answer)

    def _tabulate(self, expr: c.Apply, function: Function, sort: str) -> None:
        """Tell the solver the answer for each text that it knows, where the other operands are written out."""
        rest = [part.value for part in expr.operands[1:] if isinstance(part, c.Const) and isinstance(part.value, str)]

        def fact(text: str) -> str:
            term = self.symbols.free(expr.function, sort, [self.symbols.constant(value) for value in (text, *rest)])
            answer = function.compute(text, *rest)
            return f"(= {term} {str(answer).lower() if sort == 'Bool' else self.symbols.constant(answer).number})"

        if len(rest) == len(expr.operands) - 1:
            self.symbols.describe((expr.function, *rest), fact)

    def _relate_affixes(self, expr: c.Apply, function: Function, answer: str) -> None:
        """A text has two prefixes, or two suffixes, only if one of them has the other."""
        text, part = expr.operands
        if isinstance(part, c.Const) and isinstance(mine := part.value, str):
            others = self._affixes.setdefault((expr.function, text), {})
            for theirs, other in list(others.items())[:MAX_RELATED]:
                if function.compute(theirs, mine):
                    self.require(f"(=> {other} {answer})")
                else:
                    self.require(f"(=> {answer} {other if function.compute(mine, theirs) else f'(not {other})'})")
            others[mine] = answer
