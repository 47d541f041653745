"""From the tree of a condition back to its text."""

import json
import keyword

from anneal.conditions import tree as c

_CHOICE = c.IfElse(c.TRUE, c.TRUE, c.TRUE)  # the one form that needs brackets after `in` and `if`


def spell(expr: c.Expr) -> str:
    """Text that parses back to `expr`, with no more brackets than it needs."""
    match expr:
        case c.Const(value):
            return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
        case c.Items(items):
            return f"[{', '.join(map(spell, items))}]"
        case c.Object(fields):
            return "{" + ", ".join(f"{spell(c.Const(key))}: {spell(value)}" for key, value in fields) + "}"
        case c.Fact(name) | c.Var(name):
            return name
        case c.Get(c.Var(pair), c.Const(0 | 1 as index)) if ", " in pair:
            return pair.split(", ")[int(index)]
        case c.Get(base, c.Const(str(key))) if _is_name(key):
            return f"{_inside(base, expr, 0)}.{key}"
        case c.Get(base, key):
            return f"{_inside(base, expr, 0)}[{spell(key)}]"
        case c.Compare(op, left, right):
            return f"{_inside(left, expr)} {op} {_inside(right, expr)}"
        case c.Arith(op, left, right):
            return f"{_inside(left, expr, 0)} {op} {_inside(right, expr)}"
        case c.Not(operand):
            return f"not {_inside(operand, expr, 0)}"
        case c.And(operands) | c.Or(operands):
            return (" and " if isinstance(expr, c.And) else " or ").join(_inside(part, expr) for part in operands)
        case c.Apply(function, operands):
            return f"{function}({', '.join(map(spell, operands))})"
        case c.IfElse(test, then, otherwise):
            return f"{_inside(then, expr)} if {_inside(test, expr)} else {spell(otherwise)}"
        case c.Over(c.Fold.MIN | c.Fold.MAX as fold, c.Var("x"), "x", c.Items(items), None) if len(items) > 1:
            return f"{fold}({', '.join(map(spell, items))})"
        case c.Over(fold, element, var, source, keep):
            only = f" if {_inside(keep, _CHOICE)}" if keep else ""
            return f"{fold}({spell(element)} for {var} in {_inside(source, _CHOICE)}{only})"
        case c.Past(question, tool, where):
            return f"{question}({', '.join([spell(c.Const(tool)), *_keywords(where)])})"
        case c.Record(where):
            return f"record({', '.join(_keywords(where))})"


def _keywords(where: tuple[tuple[str, c.Expr], ...]) -> list[str]:
    return [f"{k}={spell(v)}" if _is_name(k) else f"**{spell(c.Object(((k, v),)))}" for k, v in where]


def _is_name(key: str) -> bool:
    # Python normalises other scripts' identifiers, which would change the key.
    return key.isascii() and key.isidentifier() and not keyword.iskeyword(key)


def _binding(expr: c.Expr) -> int:
    if isinstance(expr, c.Arith):
        return 5 if expr.op in "+-" else 6
    return {c.IfElse: 0, c.Or: 1, c.And: 2, c.Not: 3, c.Compare: 4}.get(type(expr), 7)


def _inside(part: c.Expr, whole: c.Expr, margin: int = 1) -> str:
    return spell(part) if _binding(part) >= _binding(whole) + margin else f"({spell(part)})"
