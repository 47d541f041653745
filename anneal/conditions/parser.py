"""From the text of a condition to its tree. The text is parsed, never executed."""

import ast
import math
from functools import lru_cache

from anneal.conditions import tree as c
from anneal.conditions.functions import NAMES, function_named
from anneal.errors import InputError, did_you_mean
from anneal.text import counted

MAX_LENGTH = 100_000
MAX_DEPTH = 60
MAX_GENERATORS = 3  # each level multiplies the cost of a decision by the length of a list
MAX_STEPS = 100_000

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


@lru_cache(maxsize=16384)
def parse(text: str) -> c.Expr:
    """Raises `InputError` for anything outside the language."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"a condition may have {MAX_LENGTH:,} characters", hint="split the patch")
    try:
        # The brackets let a condition run over several lines; the tuple catches text that closes them itself.
        outer = ast.parse(f"({text}\n,)", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        outer = None
    if not (isinstance(outer, ast.Tuple) and len(outer.elts) == 1):
        raise InputError(f"cannot read the condition {text[:80]!r}", hint='write it like: context.tier == "VIP"')
    return _tree(outer.elts[0], (), 0)


def _refusal(node: ast.AST, why: str = "is not part of the condition language", hint: str | None = None) -> InputError:
    try:
        text = ast.unparse(node)[:60]
    except RecursionError:
        text = "this"
    return InputError(f"`{text}` {why}", hint=hint)


def _tree(node: ast.expr, bound: tuple[str, ...], depth: int) -> c.Expr:
    if depth > MAX_DEPTH:
        raise InputError(f"a condition may nest {MAX_DEPTH} deep", hint="split the patch")
    depth += 1
    match node:
        case ast.Constant(None | int() | str() as value):
            return c.Const(value)
        case ast.Constant(float(value)) if math.isfinite(value):
            return c.Const(value)
        case ast.Name(name):
            return _name(name, bound)
        case ast.Attribute(base, key):
            return c.Get(_container(base, bound, depth), c.Const(key))
        case ast.Subscript(base, key):
            return c.Get(_container(base, bound, depth), _tree(key, bound, depth))
        case ast.Compare(first, ops, rest):
            sides = [_tree(side, bound, depth) for side in (first, *rest)]
            links = tuple(map(_comparison, ops, sides, sides[1:]))
            return links[0] if len(links) == 1 else c.And(links)
        case ast.BoolOp(op, values):
            return (c.And if isinstance(op, ast.And) else c.Or)(tuple(_tree(v, bound, depth) for v in values))
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return c.Items(tuple(_tree(item, bound, depth) for item in items))
        case ast.Dict(keys, values):
            return c.Object(tuple((_text(k or v), _tree(v, bound, depth)) for k, v in zip(keys, values, strict=True)))
        case ast.UnaryOp(ast.Not(), operand):
            return c.Not(_tree(operand, bound, depth))
        case ast.UnaryOp(ast.USub(), operand):
            inner = _tree(operand, bound, depth)
            if isinstance(inner, c.Const) and isinstance(inner.value, int | float) and type(inner.value) is not bool:
                return c.Const(-inner.value)
            return c.Arith("-", c.Const(0), inner)
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            return c.Arith(_ARITHMETIC[type(op)], _tree(left, bound, depth), _tree(right, bound, depth))
        case ast.Call(ast.Name(name)):
            return _call(name, node, bound, depth)
        case ast.Call():
            raise _refusal(node, "calls a method", hint="use a function, such as matches(text, pattern)")
    raise _refusal(node)


def _name(name: str, bound: tuple[str, ...]) -> c.Expr:
    if name in bound:
        return c.Var(name)
    if name in c.FACTS:
        return c.Fact(name)
    if name.lower() in _JSON_WORDS:
        return c.Const(_JSON_WORDS[name.lower()])
    raise InputError(f"{name!r} is not a fact, and text needs quotes", hint=did_you_mean(name, (*c.FACTS, *bound)))


def _container(node: ast.expr, bound: tuple[str, ...], depth: int) -> c.Expr:
    tree = _tree(node, bound, depth)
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


def _call(name: str, node: ast.Call, bound: tuple[str, ...], depth: int) -> c.Expr:
    if name not in (known := (*NAMES, *_FOLDS, *_QUERIES)):
        raise InputError(f"there is no function {name!r}", hint=did_you_mean(name, map(str, known)))
    arity = len(function_named(name).takes) if name in NAMES else 1
    if len(node.args) != arity or (node.keywords and name not in _QUERIES):
        raise _refusal(node, f"takes {counted(arity, 'unnamed argument')}")
    if name in _QUERIES:
        return c.Past(c.Query(name), _text(node.args[0]), _where(node.keywords, bound, depth))
    if name in _FOLDS:
        if isinstance(inner := node.args[0], ast.GeneratorExp | ast.ListComp):
            return _over(c.Fold(name), inner.elt, inner.generators, bound, depth)
        return c.Over(c.Fold(name), c.Var("x"), "x", _tree(inner, bound, depth))
    operands = tuple(_tree(operand, bound, depth) for operand in node.args)
    if (check := function_named(name).check_constant) and isinstance(operands[-1], c.Const):
        check(operands[-1].value)
    return c.Apply(name, operands)


def _where(keywords: list[ast.keyword], bound: tuple[str, ...], depth: int) -> tuple[tuple[str, c.Expr], ...]:
    where: dict[str, c.Expr] = {}
    for keyword in keywords:
        value = _tree(keyword.value, bound, depth)
        if keyword.arg:
            where[keyword.arg] = value
        elif isinstance(value, c.Object):
            where.update(value.fields)
        else:
            raise _refusal(keyword, hint='name the arguments, as in **{"from": args.sender}')
    return tuple(sorted(where.items()))


def _over(
    fold: c.Fold, element: ast.expr, loops: list[ast.comprehension], bound: tuple[str, ...], depth: int
) -> c.Expr:
    loop, *rest = loops
    if len(bound) == MAX_GENERATORS:
        raise InputError(f"a condition may nest {MAX_GENERATORS} generators")
    if not isinstance(loop.target, ast.Name) or loop.target.id in c.FACTS or loop.is_async:
        raise _refusal(loop.target, "cannot be a loop variable", hint="use one new name, such as x")
    inner = (*bound, loop.target.id)
    tests = tuple(_tree(test, inner, depth) for test in loop.ifs)
    keep = c.And(tests) if len(tests) > 1 else next(iter(tests), None)
    body = _over(fold, element, rest, inner, depth) if rest else _tree(element, inner, depth)
    over = c.Over(fold, body, loop.target.id, _tree(loop.iter, bound, depth), keep)
    if _steps(over) > MAX_STEPS:
        raise InputError(f"generators over written-out lists may take {MAX_STEPS:,} steps", hint="use `in`")
    return over


def _steps(expr: c.Expr) -> int:
    turns = len(c.parts(expr.source)) if isinstance(expr, c.Over) and isinstance(expr.source, c.Items | c.Object) else 1
    return max(turns, 1) * max(map(_steps, c.parts(expr)), default=1)
