"""What a model is shown of a process: its tools, its data, one run, and good calls."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from anneal.learn.lessons import LearnerInput
from anneal.learn.model.excerpts import call_shown, cut, leaves, names_in, schema_shown, shown, texts_in
from anneal.learn.model.history import MAX_RUNS, Moment
from anneal.model.graph import Graph, Tool
from anneal.model.trajectory import Attempt, Event, Trajectory

RUN_SIZE, TOOLS_SIZE, VALUES_SIZE, GOOD_CALL_SIZE = 9000, 5000, 1200, 1400  # in characters
GOOD_CALLS = 3
MAX_CHOICES = 10  # a field with more values than this is no enumeration


def sections(parts: dict[str, str]) -> str:
    return "\n\n".join(f"# {title}\n{text}" for title, text in parts.items() if text)


def tools_of(given: LearnerInput) -> dict[str, Tool]:
    """Those of the graph, and any others that were called. A name with spaces is an agent's garbled call."""
    called = {call.tool for run in given.episodes for call in run.calls}
    tools = dict.fromkeys(sorted(called), Tool()) | (given.graph.tools if given.graph else {})
    declared = given.graph.tools if given.graph and not given.graph.mined else {}
    return {name: tool for name, tool in tools.items() if name in declared or len(name.split()) == 1}


def tools_shown(tools: dict[str, Tool], first: Collection[str | None] = (), size: int = TOOLS_SIZE) -> str:
    """Those in `first` lead. Once the room is used up, the rest are only named."""
    lines: list[str] = []
    rest: list[str] = []
    by_result: dict[str, str] = {}
    for name in sorted(tools, key=lambda name: (name not in first, name)):
        tool = tools[name]
        result = schema_shown(tool.result)
        result = (
            f"as {by_result[result]}" if len(result) > 60 and by_result.setdefault(result, name) != name else result
        )
        line = (
            f"{name}({cut(schema_shown(tool.args), 1200)}) -> {cut(result, 800)}{' [read-only]' * bool(tool.read_only)}"
        )
        line += f": {cut(' '.join(tool.description.split()), 500)}" if tool.description else ""
        if (size := size - len(line)) > 0:
            lines.append(line)
        else:
            rest.append(name)
    return "\n".join(lines + [cut(f"Also: {', '.join(rest)}", 2000)] * bool(rest))


def context_shown(graph: Graph | None) -> str:
    if not (graph and graph.context.get("properties")):
        return ""
    lines = [schema_shown(graph.context)]
    lines += [f"context.{name} is read from the user's words: {asked}" for name, asked in graph.perceived.items()]
    lines += [f"Classes for is_a: {shown(graph.classes, 800)}"] * bool(graph.classes)
    return cut("\n".join(lines), 2500)


def values_shown(runs: Sequence[Trajectory]) -> str:
    """The values of each field that takes only a few, so that a rule can spell those which its own case lacks.

    Values that do not recur across tasks are somebody's own, and are left out.
    """
    tasks: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for run in runs[-MAX_RUNS:]:
        data = [run.context, *(part for call in run.calls if not call.error for part in (call.args, call.result))]
        for name, value in {pair for pair in leaves(data) if pair[0] and isinstance(pair[1], str)}:
            tasks[name][value].add(run.task or run.id)
    shared = {name: values for name, values in tasks.items() if sum(map(len, values.values())) >= 2 * len(values)}
    few = {name: sorted(values) for name, values in shared.items() if len(values) <= MAX_CHOICES}
    lines = [f"{name}: {shown(few[name], 300)}" for name in sorted(few) if max(map(len, few[name])) <= 40]
    return cut("\n".join(lines), VALUES_SIZE)


def run_shown(run: Trajectory, until: Attempt | None = None) -> str:
    """The run up to a call. Where it is long, the results that share values with that call keep the most room."""
    events = run.events[: run.events.index(Event("call", until))] if until else run.events
    wanted = texts_in(until.args) if until else set()
    related = set(_related(run.calls[: until.index], until)) if until else set()
    for size in (4000, 2000, 1000, 500, 250, 120):
        sizes = [max(size, 1500) if kind == "result" and what in related else size for kind, what in events]
        lines = [line for event, room in zip(events, sizes, strict=True) if (line := _event(event, room, wanted))]
        if len(text := "\n".join(lines)) <= RUN_SIZE:
            break
    else:
        text = f"{text[: RUN_SIZE // 3]}\n… (a part of the run is left out)\n{text[-2 * RUN_SIZE // 3 :]}"
    return f"now: {run.time or '(missing)'}\ncontext: {shown(run.context, 1500)}\n{text}"


def _event(event: Event, size: int, wanted: Collection[str]) -> str:
    kind, what = event
    if kind == "result":
        return f"call {what.index}: {call_shown(what, size, wanted)}"
    if kind == "call":
        return "" if what.succeeded or what.error else f"call {what.index}: {call_shown(what, size)}"
    return f"{kind}: {shown(cut(what, size // 2) if isinstance(what, str) else what, size)}"


def _related(earlier: Sequence[Attempt], call: Attempt) -> list[Attempt]:
    """The earlier calls that bear on this one, the closest first: a look-up of its very arguments leads."""
    mine = names_in(call.args) or texts_in(call.args)
    own = list(call.args.values()) if isinstance(call.args, dict) else []

    def closeness(other: Attempt) -> tuple[bool, bool, bool, int]:
        theirs = list(other.args.values()) if isinstance(other.args, dict) else []
        asked, told = (bool(mine & (texts_in(part) | names_in(part))) for part in (other.args, other.result))
        return bool(theirs) and all(value in own for value in theirs), asked, told, other.index

    return sorted((c for c in earlier if c.succeeded and any(closeness(c)[:3])), key=closeness, reverse=True)


def habits_shown(good: Sequence[Moment], wrong: Moment) -> str:
    """How often each tool had been called before the good calls, and whether it had been before the wrong one."""
    if not (good and wrong.call):
        return ""
    counts, here = Counter(tool for moment in good for tool in _called_before(moment)), _called_before(wrong)
    told = (f"{tool}: {counts[tool]}{'' if tool in here else ', NOT in this run'}" for tool in sorted({*counts, *here}))
    return cut(f"Of {len(good)} good calls of this tool, so many came after a call of {'; '.join(told)}.", 1500)


def _called_before(moment: Moment) -> set[str]:
    return {call.tool for call in moment.episode.calls[: moment.call.index if moment.call else 0] if call.succeeded}


def good_calls_shown(good: Sequence[Moment], wrong: Moment) -> str:
    """The good calls most like the wrong one, each from a task of its own, with the look-ups that bear on it."""
    mine = _traits(wrong)
    by_task: dict[str, Moment] = {}
    for moment in sorted(good, key=lambda moment: -len(mine & _traits(moment))):
        by_task.setdefault(moment.episode.task or moment.episode.id, moment)
    return "\n".join(map(_good_call, list(by_task.values())[:GOOD_CALLS]))


def _traits(moment: Moment) -> set[tuple[str, Any]]:
    return set(leaves([moment.facts.args, moment.facts.context]))


def _good_call(moment: Moment) -> str:
    lines = [f"- {moment_shown(moment)}"]
    lines += [f"  context: {shown(moment.facts.context, 300)}"] * bool(moment.facts.context)
    if call := moment.call:
        before = [other for other in moment.episode.calls[: call.index] if other.succeeded]
        room, kept = GOOD_CALL_SIZE - len("".join(lines)), {}
        for other in dict.fromkeys([*_related(before, call), *reversed(before)]):
            if len(line := f"  after {call_shown(other, 650, texts_in(call.args))}") < room:
                kept[other.index], room = line, room - len(line) - 1
        lines += [kept[index] for index in sorted(kept)]
    return cut("\n".join(lines), GOOD_CALL_SIZE)


def moment_shown(moment: Moment, size: int = 500) -> str:
    if moment.call:
        return f"{moment.call.tool}({shown(moment.call.args, size)})"
    return f"the {moment.place[0]} {shown(moment.facts.reply, size)}"


def samples_shown(runs: Iterable[Trajectory], size: int) -> str:
    """For each tool, one real call for each kind of result that it gives, such as true and false."""
    samples: dict[tuple[str, str], Attempt] = {}
    for call in (call for run in runs for call in run.calls if call.succeeded):
        kind = str(call.result) if isinstance(call.result, bool) else type(call.result).__name__
        samples.setdefault((call.tool, kind if call.result not in ([], {}) else "empty"), call)
    room = min(900, max(120, size // max(1, len(samples))))
    return cut("\n".join(call_shown(samples[key], room) for key in sorted(samples)), size)
