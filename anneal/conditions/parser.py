"""From the text of a condition to its tree. The text is parsed, never executed."""

import ast
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from keyword import iskeyword
from typing import NamedTuple
from unicodedata import normalize

from anneal.conditions import tree as c
from anneal.conditions.functions import NAMES, function_named
from anneal.conditions.slips import slip_in, unreadable
from anneal.errors import InputError, Spot, did_you_mean
from anneal.text import counted

MAX_LENGTH = 100_000
MAX_DEPTH = 60
MAX_GENERATORS = 3  # each level multiplies the cost of a decision by the length of a list
MAX_STEPS = 100_000
MAX_NAMES = 50
MAX_TERMS = 20_000

_COMPARISONS: dict[type, str] = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_RELATIONS: dict[type, str] = {**_COMPARISONS, ast.In: "in", ast.NotIn: "not in"}
_ARITHMETIC: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
}
_JSON_WORDS = {"true": True, "false": False, "null": None}
_FOLDS, _QUERIES = frozenset(c.Fold), frozenset(c.Query)


class _Scope(NamedTuple):
    names: Mapping[str, c.Expr]
    """Those of `let`, and the loop variables."""
    text: str
    loops: int = 0
    depth: int = 0


@lru_cache(maxsize=16384)
def parse(text: str, names: c.Names = ()) -> c.Expr:
    """Raises `InputError` for anything outside the language."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"a condition may have {MAX_LENGTH:,} characters", hint="split the patch")
    try:
        # The brackets let a condition run over several lines; the tuple catches text that closes them itself.
        outer = ast.parse(f"({text}\n,)", mode="eval").body
    except SyntaxError as error:
        raise unreadable(text, _offset(text, error.lineno or 1, (error.offset or 1) - 1)) from None
    except (ValueError, RecursionError, MemoryError):
        outer = None
    if not (isinstance(outer, ast.Tuple) and len(outer.elts) == 1):
        raise unreadable(text, _spot(outer.elts[0], text).end if isinstance(outer, ast.Tuple) and outer.elts else None)
    tree = _tree(outer.elts[0], _Scope(dict(names), text))
    if names:
        _check_expanded(tree)
    return tree


def _offset(text: str, line: int, column: int, *, in_bytes: bool = False) -> int:
    """The index in `text` of a place that `ast` gives for it in its brackets."""
    lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", f"({text}\n,)")
    if in_bytes:
        column = len(lines[line - 1].encode()[:column].decode(errors="ignore"))
    return max(sum(map(len, lines[: line - 1])) + column - 1, 0)


def _spot(node: ast.expr, text: str) -> Spot:
    start = _offset(text, node.lineno, node.col_offset, in_bytes=True)
    return Spot(text, start, _offset(text, node.end_lineno or 1, node.end_col_offset or 0, in_bytes=True))


def with_name(names: c.Names, name: str, text: str) -> c.Names:
    """`names` and one more line of a `let`, which may use them."""
    if not (name.isidentifier() and normalize("NFKC", name) == name) or iskeyword(name):
        raise InputError(f"{name!r} cannot be a name", hint="use letters, digits and _")
    if name in c.FACTS or name.lower() in _JSON_WORDS:
        raise InputError(f"{name!r} already has a meaning", hint="choose another name")
    if len(names) == MAX_NAMES:
        raise InputError(f"a patch may have {MAX_NAMES} names", hint="split the patch")
    return (*names, (name, parse(text, names)))


def parse_names(let: Mapping[str, str]) -> c.Names:
    names: c.Names = ()
    for name, text in let.items():
        names = with_name(names, name, text)
    return names


def _check_expanded(tree: c.Expr) -> None:
    """Names that use names can double a tree at each line, so the limits hold for it with the names written out."""
    todo, terms = [(tree, 0, 0)], 0
    while todo:
        expr, depth, loops = todo.pop()
        terms += 1
        if terms > MAX_TERMS or depth > MAX_DEPTH or loops > MAX_GENERATORS:
            limits = f"{MAX_TERMS:,} terms, nest {MAX_DEPTH} deep and nest {MAX_GENERATORS} generators"
            raise InputError(f"with its names written out, a condition may have {limits}", hint="split the patch")
        repeats = isinstance(expr, c.Over) and expr != c.over_members(expr.fold, expr.source)
        todo += [(part, depth + 1, loops + (repeats and at > 0)) for at, part in enumerate(c.parts(expr))]


def _refusal(node: ast.AST, why: str = "is not part of the condition language", hint: str | None = None) -> InputError:
    try:
        text = ast.unparse(node)[:60]
    except RecursionError:
        text = "this"
    return InputError(f"`{text}` {why}", hint=hint)


def _tree(node: ast.expr, scope: _Scope) -> c.Expr:
    try:
        return _converted(node, scope)
    except InputError as error:
        if not error.spot:  # the innermost part that is refused
            error.spot = _spot(node, scope.text)
            if isinstance(node, ast.BinOp | ast.Call) and (slip := slip_in(error.spot)):
                error.spot, error.hint = slip
        raise


def _converted(node: ast.expr, scope: _Scope) -> c.Expr:
    if scope.depth > MAX_DEPTH:
        raise InputError(f"a condition may nest {MAX_DEPTH} deep", hint="split the patch")
    scope = _Scope(scope.names, scope.text, scope.loops, scope.depth + 1)
    match node:
        case ast.Constant(None | int() | str() as value):
            return c.Const(value)
        case ast.Constant(float(value)) if math.isfinite(value):
            return c.Const(value)
        case ast.Name(name):
            return _name(name, scope)
        case ast.Attribute(base, key):
            return c.Get(_container(base, scope), c.Const(key))
        case ast.Subscript(base, key):
            return c.Get(_container(base, scope), _tree(key, scope))
        case ast.Compare(first, ops, rest):
            sides = [_tree(side, scope) for side in (first, *rest)]
            links = tuple(map(_comparison, ops, sides, sides[1:]))
            return links[0] if len(links) == 1 else c.And(links)
        case ast.BoolOp(op, values):
            return (c.And if isinstance(op, ast.And) else c.Or)(tuple(_tree(value, scope) for value in values))
        case ast.IfExp(test, then, otherwise):
            return c.IfElse(_tree(test, scope), _tree(then, scope), _tree(otherwise, scope))
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return c.Items(tuple(_tree(item, scope) for item in items))
        case ast.Dict(keys, values):
            return c.Object(tuple((_text(k or v), _tree(v, scope)) for k, v in zip(keys, values, strict=True)))
        case ast.UnaryOp(ast.Not(), operand):
            return c.Not(_tree(operand, scope))
        case ast.UnaryOp(ast.USub(), operand):
            inner = _tree(operand, scope)
            if isinstance(inner, c.Const) and isinstance(inner.value, int | float) and type(inner.value) is not bool:
                return c.Const(-inner.value)
            return c.Arith("-", c.Const(0), inner)
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            return c.Arith(_ARITHMETIC[type(op)], _tree(left, scope), _tree(right, scope))
        case ast.Call(ast.Name(name)):
            return _call(name, node, scope)
        case ast.Call(ast.Attribute(_, method)):
            example = f"{method}(text, ...)" if method in NAMES else "matches(text, pattern)"
            raise _refusal(node, "calls a method", hint=f"use a function, such as {example}")
    raise _refusal(node)


def _name(name: str, scope: _Scope) -> c.Expr:
    if name in scope.names:
        return scope.names[name]
    if name in c.FACTS:
        return c.Fact(name)
    if name.lower() in _JSON_WORDS:
        return c.Const(_JSON_WORDS[name.lower()])
    hint = did_you_mean(name, (*c.FACTS, *scope.names))
    raise InputError(f"{name!r} is not a fact, and text needs quotes", hint=hint)


def _container(node: ast.expr, scope: _Scope) -> c.Expr:
    tree = _tree(node, scope)
    if isinstance(tree, c.Const | c.Items):
        raise _refusal(node, "has no fields to read")
    return tree


def _comparison(op: ast.cmpop, left: c.Expr, right: c.Expr) -> c.Expr:
    if type(op) in _RELATIONS:
        return c.Compare(_RELATIONS[type(op)], left, right)
    if right != c.Const(None):
        raise InputError("`is` works only with None", hint="use == or !=")
    return c.Compare("==" if isinstance(op, ast.Is) else "!=", left, right)


def _text(node: ast.expr) -> str:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    raise _refusal(node, "must be a name in quotes")


def _call(name: str, node: ast.Call, scope: _Scope) -> c.Expr:
    if name not in (known := ("record", *NAMES, *_FOLDS, *_QUERIES)):
        raise InputError(f"there is no function {name!r}", hint=did_you_mean(name, map(str, known)))
    if name == "record":
        if node.args or not (where := _where(node.keywords, scope)):
            raise _refusal(node, "takes only named keys", hint="write it like: record(order_id=args.order_id)")
        return c.Record(where)
    if name in (c.Fold.MIN, c.Fold.MAX) and len(node.args) > 1 and not node.keywords:
        return c.over_members(c.Fold(name), c.Items(tuple(_tree(operand, scope) for operand in node.args)))
    arity = len(function_named(name).takes) if name in NAMES else 1
    if len(node.args) != arity or (node.keywords and name not in _QUERIES):
        raise _refusal(node, f"takes {counted(arity, 'unnamed argument')}")
    if name in _QUERIES:
        return c.Past(c.Query(name), _text(node.args[0]), _where(node.keywords, scope))
    if name in _FOLDS:
        if isinstance(inner := node.args[0], ast.GeneratorExp | ast.ListComp):
            return _over(c.Fold(name), inner.elt, inner.generators, scope)
        return c.over_members(c.Fold(name), _tree(inner, scope))
    operands = tuple(_tree(operand, scope) for operand in node.args)
    if (check := function_named(name).check_constant) and isinstance(operands[-1], c.Const):
        check(operands[-1].value)
    return c.Apply(name, operands)


def _where(keywords: list[ast.keyword], scope: _Scope) -> tuple[tuple[str, c.Expr], ...]:
    where: dict[str, c.Expr] = {}
    for keyword in keywords:
        value = _tree(keyword.value, scope)
        if keyword.arg:
            where[keyword.arg] = value
        elif isinstance(value, c.Object):
            where.update(value.fields)
        else:
            raise _refusal(keyword, hint='name the arguments, as in **{"from": args.sender}')
    return tuple(sorted(where.items()))


def _over(fold: c.Fold, element: ast.expr, loops: list[ast.comprehension], scope: _Scope) -> c.Over:
    loop, *rest = loops
    if scope.loops == MAX_GENERATORS:
        raise InputError(f"a condition may nest {MAX_GENERATORS} generators")
    source = _tree(loop.iter, scope)
    var = _variable(loop, source)
    inner = _Scope({**scope.names, **c.loop_names(var)}, scope.text, scope.loops + 1, scope.depth)
    tests = tuple(_tree(test, inner) for test in loop.ifs)
    body = _over(fold, element, rest, inner) if rest else _tree(element, inner)
    if rest and fold in (c.Fold.MIN, c.Fold.MAX) and isinstance(body, c.Over):
        # An inner loop with no members adds nothing, and must not make the whole unknown.
        tests += (replace(body, fold=c.Fold.ANY, element=c.TRUE),)
    over = c.Over(fold, body, var, source, c.And(tests) if len(tests) > 1 else next(iter(tests), None))
    if _steps(over) > MAX_STEPS:
        raise InputError(f"generators over written-out lists may take {MAX_STEPS:,} steps", hint="use `in`")
    return over


def _variable(loop: ast.comprehension, source: c.Expr) -> str:
    is_zip = isinstance(source, c.Apply) and source.function == "zip"
    match loop.target:
        case ast.Name(name) if name not in c.FACTS and not loop.is_async:
            return name
        case ast.Tuple([ast.Name(a), ast.Name(b)]) if is_zip and len({a, b} - {*c.FACTS}) == 2 and not loop.is_async:
            return f"{a}, {b}"
    raise _refusal(loop.target, "cannot be a loop variable", hint="use one new name, or two with zip(x, y)")


def _steps(expr: c.Expr) -> int:
    sources = [expr.source] if isinstance(expr, c.Over) else []
    if sources and isinstance(sources[0], c.Apply):
        sources = list(sources[0].operands)
    turns = max((len(c.parts(source)) for source in sources if isinstance(source, c.Items | c.Object)), default=1)
    return max(turns, 1) * max(map(_steps, c.parts(expr)), default=1)
