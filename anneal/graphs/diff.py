"""What differs between two graphs, and which patches that affects."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.values import same
from anneal.model.graph import Graph
from anneal.model.rule import Rule

Subject = tuple[str, ...]
"""A part of a graph, such as `("node", "done")` or `("tool", "refund", "args", "amount")`."""


class GraphDiff(NamedTuple):
    subject: Subject
    before: Any
    after: Any

    @property
    def change(self) -> str:
        return "added" if self.before is None else "removed" if self.after is None else "changed"

    @property
    def name(self) -> str:
        kind, *path = self.subject
        return f"{kind} {(' -> ' if kind == 'edge' else '.').join(path)}".strip()

    def to_data(self) -> dict[str, Any]:
        return {"what": self.name, "change": self.change, "before": self.before, "after": self.after}


def differences(before: Graph, after: Graph) -> list[GraphDiff]:
    """Ignores frequencies and order. The fields of a part that was added or removed whole are not listed."""
    old, new = dict(_parts(before.to_data())), dict(_parts(after.to_data()))
    whole = old.keys() ^ new.keys()
    return [
        GraphDiff(subject, old.get(subject), new.get(subject))
        for subject in sorted(old | new)
        if not same(old.get(subject), new.get(subject)) and not any(subject[:n] in whole for n in range(len(subject)))
    ]


def _parts(graph: Mapping[str, Any]) -> Iterator[tuple[Subject, Any]]:
    for key in ("process", "description", "open", "mined", "start"):
        yield (key,), graph.get(key)
    for kind, key in (("node", "nodes"), ("class", "classes"), ("perceived", "perceived")):
        yield from (((kind, name), value) for name, value in graph.get(key, {}).items())
    for name, key in graph.get("keys", {}).items():
        taken = {tool: sorted(paths) for tool, paths in key.get("taken_by", {}).items()}
        yield ("key", name), {"returned_by": sorted(key.get("returned_by", ())), "taken_by": taken}
    conditions: dict[Subject, set[str]] = {}
    for edge in graph.get("edges", ()):
        conditions.setdefault(("edge", edge["from"], edge["to"]), set()).add(edge.get("when", "True"))
    for subject, whens in conditions.items():
        yield subject, {} if "True" in whens else {"when": " or ".join(sorted(whens))}
    yield from _fields(("context",), graph.get("context", {}))
    for name, tool in graph.get("tools", {}).items():
        yield ("tool", name), {key: value for key, value in tool.items() if key not in ("args", "result")}
        for side in ("args", "result"):
            yield from _fields(("tool", name, side), tool.get(side, {}))


def _fields(subject: Subject, schema: Any, required: bool = False) -> Iterator[tuple[Subject, Any]]:
    schema = schema if isinstance(schema, dict) else {}
    own = {key: value for key, value in schema.items() if key not in ("properties", "required")}
    yield subject, own | ({"required": True} if required else {})
    for name, part in schema.get("properties", {}).items():
        yield from _fields((*subject, name), part, name in schema.get("required", ()))


def bearing_on(rule: Rule, found: Sequence[GraphDiff]) -> list[GraphDiff]:
    """The changes to a tool, state, field, key or class that the rule names. Descriptions and titles are ignored."""
    named = set(_named(rule))

    def bears(difference: GraphDiff) -> bool:
        subject, before, after = difference
        if same(_without_descriptions(before), _without_descriptions(after)):
            return False
        if subject[0] == "key":
            sources = [set((side or {}).get("returned_by", ())) for side in (before, after)]
            return subject in named and before is not None and (after is None or not sources[0] <= sources[1])
        if subject[0] == "tool" and "result" in subject[2:3] and before and ("record", subject[-1]) in named:
            return True
        if subject[0] == "edge":
            return any(("node", end) in named for end in subject[1:])
        if subject[0] == "node":
            return subject in named or any((side or {}).get("tool") in rule.tools for side in (before, after))
        if subject[:3] == ("tool", rule.target, "args") and (after or {}).get("required"):
            return True
        within = any(subject[: len(name)] == name for name in named if name[0] != "tool" or len(name) > 2)
        return within or any(name[: len(subject)] == subject for name in named)

    return list(filter(bears, found))


def _without_descriptions(value: Any) -> Any:
    return {k: v for k, v in value.items() if k not in ("description", "title")} if isinstance(value, dict) else value


def _named(rule: Rule) -> Iterator[Subject]:
    yield from (("tool", tool) for tool in (*rule.tools, rule.target) if tool)
    called = [rule.target] if rule.target else rule.tools
    yield from (("tool", tool, "args", key) for tool in called for key, _ in rule.args)
    if rule.state:
        yield "node", rule.state
    for detail in (detail for edit in rule.edits for detail in edit.values()):
        names = [detail] if isinstance(detail, str) else map(detail.get, ("name", "from", "to", "then", "else"))
        yield from (("node", name) for name in names if name)
    todo: list[c.Expr] = [rule.when, rule.expect or c.TRUE, c.Object(rule.args)]
    while todo:
        root, keys_read = c.path_of(todo.pop())
        path = tuple(str(key.value) for key in keys_read if isinstance(key, c.Const))
        todo += [*c.parts(root), *keys_read]
        match root:
            case c.Fact("context"):
                yield "context", *path
                yield "perceived", *path[:1]
            case c.Fact("args"):
                yield from (("tool", tool, "args", *path) for tool in rule.tools)
            case c.Past(question, tool, where):
                yield ("tool", tool, "result", *path) if question == c.Query.RESULT else ("tool", tool)
                if question == c.Query.RESULTS:
                    yield "tool", tool, "result"
                yield from (("tool", tool, "args", key) for key, _ in where)
            case c.Record(where):
                yield from (("key", key) for key, _ in where)
                yield from (("record", name) for name in (*path, *dict(where)))
            case c.Apply("is_a", (_, c.Const(str(name)))):
                yield "class", name
            case c.Compare(_, c.Fact("state"), other):
                yield from (("node", str(part.value)) for part in c.walk(other) if isinstance(part, c.Const))
