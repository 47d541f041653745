"""What rules read of `context.project`, which a coding agent's hooks work out for them."""

from collections.abc import Iterable

from anneal.conditions import tree as c
from anneal.model.rule import Rule

_PROJECT = c.at(c.Fact("context"), "project")


def paths_read(rules: Iterable[Rule]) -> set[tuple[str, ...]]:
    paths = set()
    for rule in rules:
        for part in c.walk(rule.when):
            if isinstance(part, c.Get):
                root, keys = c.path_of(part)
                if len(keys) > 1 and c.Get(root, keys[0]) == _PROJECT:
                    paths.add(tuple(str(key.value) if isinstance(key, c.Const) else "" for key in keys[1:]))
    return paths


def commands_run(rule: Rule) -> list[str]:
    """The shell commands that the hooks run in order to judge by this rule."""
    return sorted(path[1] for path in paths_read([rule]) if path[0] == "passes" and len(path) == 2)
