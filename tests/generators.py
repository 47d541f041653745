"""Seeded random conditions and facts, drawn from few enough values that they often meet."""

from anneal.conditions import tree as c

SCALARS = [None, True, False, 0, 1, 1.0, 2, -3, 2.5, "", "a", "b", "ab", "2024-05-11", "2024-05-15T09:00:00"]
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
    keys = sorted(rng.sample(KEYS, rng.choice([0, 1, 1, 2])))
    return c.Past(question, rng.choice(TOOLS), tuple((key, term(rng, depth - 1, bound)) for key in keys))


def term(rng, depth, bound=()):
    kind = rng.randrange(4 if depth <= 0 else 11)
    if kind == 0:
        return c.Const(rng.choice(SCALARS))
    if kind < 4:
        if bound and rng.random() < 0.5:
            return c.Var(rng.choice(bound))
        return c.at(c.Fact(rng.choice(["args", "context"])), *rng.choices(KEYS, k=rng.choice([1, 1, 1, 2])))
    a, b = term(rng, depth - 1, bound), term(rng, depth - 1, bound)
    return rng.choice([
        lambda: c.Arith(rng.choice(["+", "-", "*", "/", "//", "%"]), a, b),
        lambda: c.Items((a, b)),
        lambda: c.Object((("x", a),)),
        lambda: c.Get(c.at(c.Fact("context"), rng.choice(KEYS)), a),
        lambda: c.Apply(rng.choice(["len", "abs", "values"]), (a,)),
        lambda: c.Apply("days_between", (a, b)),
        lambda: past(rng, rng.choice(["result", "count"]), depth, bound),
        lambda: over(rng, "sum", depth, bound),
    ])()  # fmt: skip


def over(rng, fold, depth, bound):
    if len(bound) == 3:
        return c.Const(1)
    inner = (*bound, f"v{len(bound)}")
    element = (term if fold == "sum" else condition)(rng, depth - 1, inner)
    keep = condition(rng, depth - 1, inner) if rng.random() < 0.3 else None
    return c.Over(fold, element, inner[-1], term(rng, depth - 1, bound), keep)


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
        lambda: c.Apply("has", (left,)),
        lambda: c.Apply(rng.choice(["matches", "is_a"]), (left, c.Const("a"))),
        lambda: past(rng, "called", depth, bound),
        lambda: over(rng, rng.choice(["any", "all"]), depth, bound),
    ])()  # fmt: skip
