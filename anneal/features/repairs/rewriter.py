"""Applying a match. What the pattern does not change keeps its layout and comments."""

from collections.abc import Sequence
from typing import Any, cast

import libcst as cst
from libcst import matchers

from anneal.features.repairs.diffs import compiles, parsed
from anneal.features.repairs.edits import imports_in
from anneal.features.repairs.fixes import BLOCK
from anneal.features.repairs.matcher import Bindings, Match, Source
from anneal.features.repairs.patterns import hole_at
from anneal.features.repairs.trees import Node, Nodes, key, parts, role_of

_LOOSEST_FIRST: tuple[Any, ...] = (
    cst.Tuple | cst.Yield | cst.NamedExpr,
    cst.Lambda,
    cst.IfExp,
    cst.Or,
    cst.And,
    cst.Not,
    cst.Comparison | cst.ComparisonTarget,
    cst.BinaryOperation,
    cst.UnaryOperation,
    cst.Await,
)
_ATOM = len(_LOOSEST_FIRST)


def rewritten(source: Source, match: Match) -> str | None:
    """The module's new text, or None if that would not be Python."""
    parent = source.parents[match.nodes[0]]
    try:
        new = filled(match.pattern.after, match.bindings)
        if match.role == BLOCK:
            body = parts(parent)["body"]
            start = body.index(match.nodes[0])
            end = start + len(match.nodes)
            changed = parent.with_changes(body=(*body[:start], *_commented(match.nodes, new), *body[end:]))
        else:
            changed = _with_child(parent, match.nodes[0], _grouped(_in_place(match, new[0]), parent, match.role))
        while parent in source.parents:
            parent, changed = source.parents[parent], _with_child(source.parents[parent], parent, changed)
        text = _importing(cst.ensure_type(changed, cst.Module), match.pattern.imports).code
    except (cst.CSTValidationError, cst.ParserSyntaxError, RecursionError):
        return None
    return text if compiles(text) or (parsed(text) and not compiles(source.module.code)) else None


def _in_place(match: Match, new: Node) -> Node:
    """The new expression inherits the old one's parentheses, unless those have gone along with a placeholder."""
    old: Any = match.nodes[0]
    are_its_own = isinstance(old, cst.Tuple | cst.GeneratorExp) or match.nodes in match.bindings.values()
    if old.lpar and not are_its_own and not getattr(new, "lpar", ()):
        new = new.with_changes(lpar=old.lpar, rpar=old.rpar)
    return cast(Node, _laid_out(old, new))


def _with_child(parent: Node, old: Node, new: Node) -> Node:
    for field, value in parts(parent).items():
        if value is old:
            return parent.with_changes(**{field: new})
        if isinstance(value, tuple) and old in value:
            return parent.with_changes(**{field: tuple(new if child is old else child for child in value)})
    raise LookupError("not a child of this node")


def filled(templates: Nodes, bindings: Bindings) -> Nodes:
    found: list[Node] = []
    for template in templates:
        if name := hole_at(template):
            found += bindings[name]
            continue
        changes: dict[str, Any] = {}
        for field, value in parts(template).items():
            if isinstance(value, tuple):
                changes[field] = filled(value, bindings)
            elif isinstance(value, Node):
                changes[field] = _grouped(filled((value,), bindings)[0], template, role_of(template, field))
        found.append(template.with_changes(**changes))
    return tuple(found)


def _tightness(node: Node) -> int:
    kinds = node, getattr(node, "operator", None)
    return next((n for n, level in enumerate(_LOOSEST_FIRST) if any(isinstance(k, level) for k in kinds)), _ATOM)


def _grouped(node: Node, parent: Node, role: str) -> Node:
    """In parentheses, if it would otherwise come apart in this parent."""
    if not isinstance(node, cst.BaseExpression) or node.lpar or (own := _tightness(node)) == _ATOM:
        return node
    if role in ("Attribute.value", "Subscript.value", "Call.func"):
        is_loose = True
    elif isinstance(parent, cst.BinaryOperation) and isinstance(node, cst.BinaryOperation):
        bare = cst.Module([]).code_for_node(parent.with_changes(**{role.partition(".")[2]: node}))
        is_loose = key(parts(cst.parse_expression(f"({bare})")).get(role.partition(".")[2])) != key(node)
    elif 0 < (outer := _tightness(parent)) < _ATOM:
        is_loose = own < outer or (own == outer and not isinstance(node, cst.BooleanOperation))
    else:
        is_loose = own == 0 and isinstance(parent, cst.Arg | cst.Element)
    return node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()]) if is_loose else node


def _laid_out(old: Any, new: Any) -> Any:
    """`new`, in the layout of `old` as far as they have the same form."""
    if key(old) == key(new):
        return old
    if isinstance(old, tuple) and isinstance(new, tuple):
        return tuple(map(_laid_out, old, new)) if len(old) == len(new) else new
    if isinstance(old, cst.BaseBinaryOp) and isinstance(new, cst.BaseBinaryOp):
        return new.with_changes(**{side: getattr(old, side) for side in ("whitespace_before", "whitespace_after")})
    if not isinstance(old, Node) or type(old) is not type(new):
        return new
    mine = parts(old)
    differing = [field for field, value in parts(new).items() if key(value) != key(mine[field])]
    if any(mine[field] is None or parts(new)[field] is None for field in differing):
        return new  # a part that comes or goes takes its punctuation with it
    changes = {field: _laid_out(mine[field], parts(new)[field]) for field in differing}
    if isinstance(old, cst.Call) and isinstance(new, cst.Call) and old.args and len(new.args) not in (0, len(old.args)):
        changes["args"] = _separated(old, new.args)
    if isinstance(new, cst.BaseExpression) and new.lpar:
        changes |= {"lpar": new.lpar, "rpar": new.rpar}
    return old.with_changes(**changes)


def _separated(call: cst.Call, args: Sequence[cst.Arg]) -> list[cst.Arg]:
    """Arguments set apart as the call's own are: on one line, or each on its own."""
    is_tall = isinstance(call.whitespace_before_args, cst.ParenthesizedWhitespace)
    space = call.whitespace_before_args if is_tall else cst.SimpleWhitespace(" ")
    between = {"comma": cst.Comma(whitespace_after=space), "whitespace_after_arg": cst.SimpleWhitespace("")}
    closing = {"comma": call.args[-1].comma, "whitespace_after_arg": call.args[-1].whitespace_after_arg}
    inner = [arg if arg in call.args[:-1] else arg.with_changes(**between) for arg in args[:-1]]
    return [*inner, args[-1].with_changes(**closing)]


def _commented(old: Nodes, new: Nodes) -> Nodes:
    """Put above the new statements the lines that were above the old ones, and any comment whose line is gone."""
    if not new:
        return new
    first: Any = old[0]
    bare = first.with_changes(leading_lines=())
    new = _laid_out((bare, *old[1:]), tuple(bare if n is first else n.deep_replace(first, bare) for n in new))
    kept = {comment for node in new for comment in _comments(node)}
    lost = [comment for node in (bare, *old[1:]) for comment in _comments(node) if comment not in kept]
    above = [*first.leading_lines, *(cst.EmptyLine(comment=cst.Comment(comment)) for comment in lost)]
    return (new[0].with_changes(leading_lines=[*above, *getattr(new[0], "leading_lines", ())]), *new[1:])


def _comments(node: Node) -> list[str]:
    return [cst.ensure_type(found, cst.Comment).value for found in matchers.findall(node, matchers.Comment())]


def _importing(module: cst.Module, lines: Sequence[str]) -> cst.Module:
    present = imports_in(module.code) if lines else {}
    missing = [line for wanted in lines for name, line in imports_in(wanted).items() if name not in present]
    preamble = matchers.SimpleStatementLine(
        [matchers.Import() | matchers.ImportFrom() | matchers.Expr(matchers.SimpleString())]
    )
    at = next((n for n, line in enumerate(module.body) if not matchers.matches(line, preamble)), len(module.body))
    return module.with_changes(body=[*module.body[:at], *map(cst.parse_statement, missing), *module.body[at:]])
