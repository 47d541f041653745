"""Finding the smallest edits that make sense alone, between two versions of a Python file."""

import ast
import builtins
import sys
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import libcst as cst

from anneal.features.repairs.diffs import completed, parsed
from anneal.features.repairs.fixes import BLOCK, CodeEdit, FileChange
from anneal.features.repairs.trees import HEADS, LITERALS, Node, Nodes, code, key, module_of, names_in, parts, role_of

MAX_LINES = 40  # a longer edit is new code, which will not recur
_WELL_KNOWN = {*dir(builtins), *sys.stdlib_module_names}


class _Swap(NamedTuple):
    old: Nodes
    new: Nodes
    place: str


def edits_in(change: FileChange) -> list[CodeEdit]:
    if not (change.path.endswith(".py") and (whole := completed(change))):
        return []
    old, new = module_of(whole.before), module_of(whole.after)
    if not (old and new):
        return []
    variables, imports = variables_in(whole.before), imports_in(whole.after)
    try:
        swaps = list(_in_block(_statements(old), _statements(new)))
    except RecursionError:
        return []
    edits = []
    for swap in swaps:
        names = names_in(swap.old + swap.new)
        needed = [imports[name] for name in names[len(names_in(swap.old)) :] if name in imports]
        edit = CodeEdit(
            code(swap.old), code(swap.new), swap.place, [name for name in names if name in variables], needed
        )
        if max(edit.before.count("\n"), edit.after.count("\n")) <= MAX_LINES:
            edits.append(edit)
    return edits


def imports_in(source: str) -> dict[str, str]:
    """For each name that the module imports at its top, a statement that imports it alone."""
    if not (tree := parsed(source)):
        return {}
    found = {}
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = f"from {'.' * node.level}{node.module or ''} " if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                found[alias.asname or alias.name.partition(".")[0]] = f"{origin}import {ast.unparse(alias)}"
    return found


def variables_in(source: str) -> set[str]:
    """The names that the code binds, and those that look like variables, since a fragment may not show the binding."""
    nodes = list(ast.walk(tree)) if (tree := parsed(source)) else []
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    called = {node.func.id for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)}
    read = {node.id for node in nodes if isinstance(node, ast.Name) and node.id.islower()}
    return bound | (read - called - _WELL_KNOWN - set(imports_in(source)))


def _statements(block: cst.Module | cst.IndentedBlock) -> Nodes:
    """Leaves out imports, which go with the edits that need them, and docstrings."""

    def is_aside(line: Node) -> bool:
        first = line.body[0] if isinstance(line, cst.SimpleStatementLine) else None
        is_import = isinstance(first, cst.Import | cst.ImportFrom) and isinstance(block, cst.Module)
        return is_import or (isinstance(first, cst.Expr) and isinstance(first.value, cst.SimpleString))

    return tuple(line for line in block.body if not is_aside(line))


def _in_block(old: Nodes, new: Nodes) -> Iterator[_Swap]:
    for tag, i, end_i, j, end_j in SequenceMatcher(None, key(old), key(new), autojunk=False).get_opcodes():
        gone, come = old[i:end_i], new[j:end_j]
        if tag == "equal" or not old:
            continue
        if tag == "insert":  # an insertion is anchored to the statement that it prepares, or else follows
            anchor = old[i : i + 1] or old[-1:]
            if not any(isinstance(node, cst.FunctionDef | cst.ClassDef) for node in come + anchor):
                yield _Swap(anchor, come + anchor if i < len(old) else anchor + come, BLOCK)
        elif (inner := _within(gone, come, BLOCK)) is not None:
            yield from inner
        else:
            yield _Swap(gone, come, BLOCK)


def _within(old: Any, new: Any, role: str) -> list[_Swap] | None:
    """The edits at or below this level; None if the difference makes sense only as a part of something larger."""
    if key(old) == key(new):
        return []
    if isinstance(old, cst.IndentedBlock) and isinstance(new, cst.IndentedBlock):
        return list(_in_block(_statements(old), _statements(new)))
    if isinstance(old, tuple) and isinstance(new, tuple):
        return _all([_within(a, b, role) for a, b in zip(old, new, strict=True)]) if len(old) == len(new) else None
    if isinstance(old, Node) and type(old) is type(new) and not isinstance(old, LITERALS):
        theirs = parts(new)
        inner = _all([_within(value, theirs[field], role_of(old, field)) for field, value in parts(old).items()])
        if inner is not None and (len(inner) == 1 or not isinstance(old, cst.BaseExpression | cst.BaseSmallStatement)):
            return inner
    if not (isinstance(old, cst.BaseExpression) and isinstance(new, cst.BaseExpression)):
        return None
    is_wrapped = isinstance(old, cst.Attribute) and not isinstance(new, cst.Attribute)
    is_slight = isinstance(old, (cst.Name, *LITERALS)) or is_wrapped or role == "Call.func"
    return None if is_slight and role not in HEADS else [_Swap((old,), (new,), role)]


def _all(found: list[list[_Swap] | None]) -> list[_Swap] | None:
    return None if None in found else [swap for swaps in found for swap in swaps or ()]
