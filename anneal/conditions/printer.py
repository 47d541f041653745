"""From the tree of a condition back to its text."""

import json
import keyword

from anneal.conditions import tree as c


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
        case c.Over(fold, element, var, source, keep):
            return f"{fold}({spell(element)} for {var} in {spell(source)}{f' if {spell(keep)}' if keep else ''})"
        case c.Past(question, tool, where):
            pairs = [f"{k}={spell(v)}" if _is_name(k) else f"**{spell(c.Object(((k, v),)))}" for k, v in where]
            return f"{question}({', '.join([spell(c.Const(tool)), *pairs])})"


def _is_name(key: str) -> bool:
    # Python normalises other scripts' identifiers, which would change the key.
    return key.isascii() and key.isidentifier() and not keyword.iskeyword(key)


def _binding(expr: c.Expr) -> int:
    if isinstance(expr, c.Arith):
        return 5 if expr.op in "+-" else 6
    return {c.Or: 1, c.And: 2, c.Not: 3, c.Compare: 4}.get(type(expr), 7)


def _inside(part: c.Expr, whole: c.Expr, margin: int = 1) -> str:
    return spell(part) if _binding(part) >= _binding(whole) + margin else f"({spell(part)})"
