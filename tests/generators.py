"""Seeded random conditions and facts for every fuzzer, drawn from few enough values that they often meet."""

from anneal.conditions import tree as c
from anneal.conditions.functions import NAMES, function_named

SCALARS = [None, True, False, 0, 1, 1.0, 2, -3, 2.5, "", "a", "b", "ab", "2024-05-11", "2024-05-15T09:00:00"]
SCALARS += ["rm a", "Ab"]
TESTS = [name for name in NAMES if function_named(name).gives == "boolean"]
MEASURES = [name for name in NAMES if name not in TESTS]
KEYS = ["x", "y", "from", "odd key"]
TOOLS = ["get", "put"]


def value(rng, depth=2):
    roll = rng.random()
    if depth == 0 or roll < 0.7:
        return rng.choice(SCALARS)
    return [value(rng, depth - 1) for _ in range(rng.randrange(3))] if roll < 0.85 else record(rng, depth - 1)


def record(rng, depth=2):
    return {key: value(rng, depth) for key in KEYS if rng.random() < 0.75}


def past(rng, question, depth, bound):
    return c.Past(question, rng.choice(TOOLS), keys(rng, [0, 1, 1, 2], depth, bound))


def keys(rng, sizes, depth, bound):
    return tuple((key, term(rng, depth - 1, bound)) for key in sorted(rng.sample(KEYS, rng.choice(sizes))))


def applied(rng, name, depth, bound):
    """A call of a function from the table. A last operand that is text is often written out, as in real patches."""
    function = function_named(name)
    operands = [term(rng, depth - 1, bound) for _ in function.takes]
    if len(operands) > 1 and "string" in function.takes[-1] and (function.check_constant or rng.random() < 0.5):
        operands[-1] = c.Const(rng.choice([text for text in SCALARS if isinstance(text, str)]))
    return c.Apply(name, tuple(operands))


def situation(rng):
    """One moment of a run, with the keys of a patch's example."""
    calls = [{"tool": rng.choice(TOOLS), "args": record(rng, 1), "result": value(rng)} for _ in range(rng.randrange(4))]
    return {"args": record(rng), "context": record(rng), "history": calls}


def term(rng, depth, bound=()):
    kind = rng.randrange(4 if depth <= 0 else 11)
    if kind == 0:
        return c.Const(rng.choice(SCALARS))
    if kind < 4:
        if bound and rng.random() < 0.5:
            return rng.choice(list(c.loop_names(rng.choice(bound)).values()))
        return c.at(c.Fact(rng.choice(["args", "context"])), *rng.choices(KEYS, k=rng.choice([1, 1, 1, 2])))
    a, b = term(rng, depth - 1, bound), term(rng, depth - 1, bound)
    return rng.choice([
        lambda: c.Arith(rng.choice(["+", "-", "*", "/", "//", "%"]), a, b),
        lambda: c.Items((a, b)),
        lambda: c.Object((("x", a),)),
        lambda: c.Get(c.at(c.Fact("context"), rng.choice(KEYS)), a),
        lambda: applied(rng, rng.choice(MEASURES), depth, bound),
        lambda: applied(rng, rng.choice(MEASURES), depth, bound),
        lambda: past(rng, rng.choice([query for query in c.Query if query != c.Query.CALLED]), depth, bound),
        lambda: over(rng, rng.choice([c.Fold.SUM, c.Fold.MIN, c.Fold.MAX]), depth, bound),
        lambda: c.over_members(rng.choice([c.Fold.MIN, c.Fold.MAX]), c.Items((a, b))),
        lambda: c.at(c.Record(keys(rng, [1, 1, 2], depth, bound)), rng.choice(KEYS)),
        lambda: c.IfElse(condition(rng, depth - 1, bound), a, b),
        lambda: c.Get(c.Object((("a", a), ("b", c.Const(2)))), b),
    ])()  # fmt: skip


def over(rng, fold, depth, bound):
    if len(bound) == 3:
        return c.Const(1)
    paired = rng.random() < 0.2
    source = applied(rng, "zip", depth, bound) if paired else term(rng, depth - 1, bound)
    inner = (*bound, f"v{len(bound)}, w{len(bound)}" if paired else f"v{len(bound)}")
    element = (condition if fold in (c.Fold.ANY, c.Fold.ALL) else term)(rng, depth - 1, inner)
    keep = condition(rng, depth - 1, inner) if rng.random() < 0.3 else None
    return c.Over(fold, element, inner[-1], source, keep)


def condition(rng, depth, bound=()):
    kind = rng.randrange(4 if depth <= 0 else 12)
    left = term(rng, rng.randrange(depth + 1) if depth > 0 else 0, bound)
    if kind == 0:
        return c.Compare("==", left, c.Const(rng.choice(["a", "b", 1, True, None])))
    if kind == 1:
        members = c.Items(tuple(map(c.Const, rng.sample(rng.choice([SCALARS, ["a", "b", "ab"]]), 2))))
        return c.Compare(rng.choice(["in", "not in"]), left, members)
    if kind < 5:
        return c.Compare(rng.choice(["==", "!=", "<", "<=", ">", ">=", "in"]), left, term(rng, depth - 1, bound))
    parts = tuple(condition(rng, depth - 1, bound) for _ in range(rng.choice([2, 2, 3])))
    return rng.choice([
        lambda: c.And(parts),
        lambda: c.And(parts),
        lambda: c.Or(parts),
        lambda: c.Not(parts[0]),
        lambda: applied(rng, rng.choice(TESTS), depth, bound),
        lambda: applied(rng, rng.choice(TESTS), depth, bound),
        lambda: past(rng, c.Query.CALLED, depth, bound),
        lambda: over(rng, rng.choice([c.Fold.ANY, c.Fold.ALL]), depth, bound),
    ])()  # fmt: skip
