"""Where the evidence leaves several conditions open: the one case whose answer rules out the most of them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.english import claim
from anneal.conditions.evaluator import evaluate
from anneal.conditions.facts import Facts, Log
from anneal.conditions.printer import spell
from anneal.conditions.values import is_gap, is_number, same, truth
from anneal.govern.checks import separating_case
from anneal.model.calls import call_text
from anneal.model.decision import Decision, decide, scan
from anneal.model.effects import DecisionKind, EffectKind
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.rule import WHY
from anneal.model.situation import facts_of
from anneal.model.trajectory import Attempt, Trajectory

MAX_CATEGORIES = 12  # a fact with more values than this is a name or an id, and no rule depends on those
Case = dict[str, Any]
Path = tuple[str, ...]


@dataclass(frozen=True)
class Question:
    text: str
    case: Case
    if_yes: Sequence[Patch]
    """The conditions still open after each answer, as patches, best first."""
    if_no: Sequence[Patch]


def next_question(
    patch: Patch,
    alternatives: Sequence[str],
    support: Sequence[str],
    episodes: Sequence[Trajectory],
    graph: Graph | None,
) -> Question | None:
    """`support` has the ids of the episodes that the patch was learned from."""
    machine = graph.machine if graph else None
    moments = [
        (episode, call, facts)
        for episode in episodes
        for call, facts in episode.moments(machine)
        if call.tool in patch.rule.tools and isinstance(call.args, dict)
    ]
    judged = [(episode, call.tool, facts, _acts(patch, call.tool, facts)) for episode, call, facts in moments]
    anchors = [(tool, facts) for episode, tool, facts, acts in judged if acts and episode.id in support]
    if not anchors:
        return None
    categories = _categories([facts for _, _, facts in moments], graph)
    conditions = [*alternatives, *map(spell, _neighbours(patch.rule.when, anchors[0][1], categories, graph))]
    known = [(tool, facts, True) for tool, facts in anchors]
    known += [
        (tool, facts, False) for episode, tool, facts, acts in judged if episode.outcome == "success" and not acts
    ]
    known += [(e.tool or anchors[0][0], facts_of(e.to_data(), machine), e.expect != "allow") for e in patch.examples]
    rivals = [_with_condition(patch, when) for when in dict.fromkeys(conditions) if when != patch.when]
    open_ones = [patch, *(r for r in rivals if all(_acts(r, tool, facts) == acts for tool, facts, acts in known))]

    def split(text: str, case: Case) -> Question:
        acting = [_acts(each, case["tool"], facts_of(case, machine)) for each in open_ones]
        sides = ([each for each, acts in zip(open_ones, acting, strict=True) if acts is side] for side in (True, False))
        return Question(text, case, *sides)

    for episode, call, facts, rival in _disputed(moments, open_ones):
        text = (
            f"At step {call.index} of {episode.id} the agent called {call.tool}, where {_standing(patch, rival, facts)}"
        )
        question = split(f"{text}: {_still(patch)}?", _case(call.tool, facts, open_ones, categories))
        if question.if_yes and question.if_no:
            return question
    # The conditions agree on every recorded call, so a case is made up.
    anchor = _case(*anchors[0], open_ones, categories)
    near = [
        split(_wording(patch, anchor, path, v, graph), _changed(anchor, path, v))
        for path, v in _moves(anchor, open_ones, categories)
    ]
    if best := max(
        (q for q in near if q.if_yes and q.if_no), key=lambda q: min(len(q.if_yes), len(q.if_no)), default=None
    ):
        return best
    # No single change to the corrected call tells the conditions apart, so the solver looks further afield.
    pairs = (pair for rival in open_ones[1:] for pair in ((patch, rival), (rival, patch)))
    for case in filter(None, (separating_case(a.rule, b.rule, graph) for a, b in pairs)):
        rest = {key: value for key, value in case.items() if key not in ("tool", "args") and value}
        question = split(f"{call_text(case['tool'], case.get('args', {}))}, with {rest}: {_still(patch)}?", case)
        if question.if_yes and question.if_no:
            return question
    return None


def answered(question: Question, yes: bool, graph: Graph | None) -> tuple[Patch, list[str]]:
    """The best patch that fits the answer, with the answer as an example; and the other conditions still open."""
    best, *others = question.if_yes if yes else question.if_no
    decision = _decision(best, question.case["tool"], facts_of(question.case, graph.machine if graph else None))
    example = {"name": f"{question.text} {'Yes' if yes else 'No'}.", **question.case, "expect": decision.kind}
    return best.changed(examples=[*best.to_data().get("examples", ()), example]), [str(p.when) for p in others]


def _decision(patch: Patch, tool: str, facts: Facts) -> Decision:
    return decide(scan([patch.rule]), "tool", tool, facts)


def _acts(patch: Patch, tool: str, facts: Facts) -> bool:
    return _decision(patch, tool, facts).kind != DecisionKind.ALLOW


def _disputed(
    moments: Sequence[tuple[Trajectory, Attempt, Facts]], patches: Sequence[Patch]
) -> Iterator[tuple[Trajectory, Attempt, Facts, Patch]]:
    """A recorded call for each way in which the patches divide, the most even first.

    Each comes with the best patch that disagrees there with the first.
    """
    first: dict[tuple[bool, ...], tuple[Trajectory, Attempt, Facts]] = {}
    for episode, call, facts in moments if len(patches) > 1 else ():
        acting = tuple(_acts(each, call.tool, facts) for each in patches)
        if any(acting) and not all(acting):
            first.setdefault(acting, (episode, call, facts))
    for acting in sorted(first, key=lambda sides: abs(2 * sum(sides) - len(sides))):
        yield *first[acting], patches[acting.index(not acting[0])]


def _standing(patch: Patch, rival: Patch, facts: Facts) -> str:
    """What is so at a call, in the terms of two conditions. It gives no values, as a patch is never erased."""
    answers = {term: truth(evaluate(term, facts)) for term in (*patch.rule.terms, *rival.rule.terms) if term != c.TRUE}
    met = [claim(term) for term, answer in answers.items() if answer is True]
    unmet = [
        claim(term, denied=True) if answer is False else f"it is not known whether {claim(term)}"
        for term, answer in answers.items()
        if answer is not True
    ]
    return ", but ".join(" and ".join(claims) for claims in (met, unmet) if claims)


def _with_condition(patch: Patch, when: str) -> Patch:
    """A reason in fixed words may tell of the old condition, so it goes with it."""
    changed = patch.changed(when=when, description=None)
    return changed.changed(do={"block": WHY}) if patch.do.block and WHY not in patch.do.block else changed


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _leaves(part, (*path, key))
    elif isinstance(value, str | int | float):
        yield path, value


def _expr(path: Path) -> c.Expr:
    return c.at(c.Fact(path[0]), *path[1:])


def _categories(history: Sequence[Facts], graph: Graph | None) -> dict[Path, list[Any]]:
    """The context's facts that take one of a few values, by the graph's enums or by what recurs in the history."""
    seen: dict[Path, list[Any]] = defaultdict(list)
    for facts in history:
        for path, value in _leaves(facts.context, ("context",)):
            seen[path] += [] if is_number(value) else [value]
    found = {path: list(dict.fromkeys(values)) for path, values in seen.items()}
    found = {path: kinds for path, kinds in found.items() if 1 < len(kinds) <= min(MAX_CATEGORIES, len(seen[path]) / 2)}
    properties: Any = graph.context.get("properties", {}) if graph else {}
    return found | {
        ("context", name): s["enum"] for name, s in properties.items() if isinstance(s, dict) and "enum" in s
    }


def _neighbours(when: c.Expr, anchor: Facts, categories: Mapping[Path, Any], graph: Graph | None) -> Iterator[c.Expr]:
    """The condition widened to a parent class, or narrowed to a category that the corrected call was in."""
    for term in c.walk(when):
        match term:
            case c.Compare("==", fact, c.Const(str(name))) | c.Apply("is_a", (fact, c.Const(str(name)))):
                for parent in (parent for parent, kinds in (graph.classes if graph else {}).items() if name in kinds):
                    yield c.substituted(when, {term: c.Apply("is_a", (fact, c.Const(parent)))})
    for fact in map(_expr, categories):
        if fact not in set(c.walk(when)) and not is_gap(value := evaluate(fact, anchor)):
            yield c.both(when, c.Compare("==", fact, c.Const(value)))


def _case(tool: str, facts: Facts, patches: Sequence[Patch], categories: Collection[Path]) -> Case:
    """The corrected moment as an example. A patch is never erased, so it keeps only what open conditions read."""
    trees = [tree for p in patches for tree in p.rule.trees]
    parts = {part for tree in trees for part in c.walk(tree)}
    asked = {part.tool for part in parts if isinstance(part, c.Past)} | {patches[0].rule.target}
    has_records = any(isinstance(part, c.Record) for part in parts)
    steps = facts.history.done if isinstance(facts.history, Log) else ()
    case: Case = {"tool": tool}
    for name in ("args", "context"):
        uses = sum(part == c.Fact(name) for tree in trees for part in c.walk(tree))
        keys = [p.key for tree in trees for p in c.walk(tree) if isinstance(p, c.Get) and p.base == c.Fact(name)]
        read = {key.value for key in keys if isinstance(key, c.Const)} | {key for key, _ in patches[0].rule.args}
        read |= {path[1] for path in categories if path[0] == name}
        is_read_whole = sum(isinstance(key, c.Const) for key in keys) < uses
        case[name] = {key: value for key, value in getattr(facts, name).items() if is_read_whole or key in read}
    case["history"] = [
        step._asdict() for step in steps if (step.tool in asked or has_records) and isinstance(step.args, dict)
    ]
    texts = [name for name in ("user_text", "now") if c.Fact(name) in parts] + ["state"]
    return case | {name: value for name in texts if not is_gap(value := getattr(facts, name))}


def _moves(anchor: Case, patches: Sequence[Patch], categories: Mapping[Path, Any]) -> Iterator[tuple[Path, Any]]:
    """Changes to one fact: another category, another member of a class, or just across a threshold."""
    tests = [part for patch in patches for part in c.walk(patch.rule.when) if isinstance(part, c.Compare)]
    for path, now in [*_leaves(anchor["context"], ("context",)), *_leaves(anchor["args"], ("args",))]:
        limits = [test.right.value for test in tests if test.left == _expr(path) and isinstance(test.right, c.Const)]
        edges = [limit + step for limit in limits if is_number(limit) for step in (1, 0, -1)]
        yield from ((path, value) for value in [*categories.get(path, ()), *edges] if not same(value, now))


def _changed(case: Case, path: Path, value: Any) -> Case:
    holder = changed = deepcopy(case)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    return changed


def _wording(patch: Patch, anchor: Case, path: Path, value: Any, graph: Graph | None) -> str:
    was = evaluate(_expr(path), facts_of(anchor))
    parents = [
        name for name, kinds in (graph.machine.classes if graph else {}).items() if {str(was), str(value)} <= kinds
    ]
    kept = [claim(term) for term in patch.rule.terms if _expr(path) not in set(c.walk(term))]
    change = f"{claim(c.Compare('==', _expr(path), c.Const(value)))}, not {spell(c.Const(was))}"
    text = f"{' and '.join(kept) or 'the same call'}, but {change}{f' (both are {parents[0]})' if parents else ''}"
    return f"{text[0].upper()}{text[1:]}: {_still(patch)}?"


def _still(patch: Patch) -> str:
    rule = patch.rule
    if rule.effect == EffectKind.SET_ARGS:
        return "still set " + " and ".join(f"{name} to {spell(value)}" for name, value in rule.args)
    return {"replace": f"still call {rule.target} instead", "require": f"still call {rule.target} first"}.get(
        rule.effect, "still stop the call"
    )
