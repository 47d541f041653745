"""Measure the learner on recorded agents: beside a decision tree, on tool errors alone, and as the data grows.

    python benchmarks/learning.py [procedures] [folds] [errors] [scaling]

The recordings are those of SOPBench and τ²-bench, read from ../shared/data beside the repository.
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from anneal.conditions.facts import Facts
from anneal.learn.evidence.alignment import differences
from anneal.learn.learner import learn
from anneal.learn.lessons import Demonstration, LearnerInput
from anneal.model.decision import decide, scan
from anneal.model.trajectory import Attempt, trajectory_of

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
WRITES = ("cancel_", "exchange_", "modify_", "return_")  # the shop's tools that change an order
FEW = 30
FOLDS = 4

Row = dict[str, Any]
Judge = Callable[[Attempt, Facts], bool]
"""Whether a call is stopped or changed."""


def read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def material_of(episodes: Sequence[Row], corrections: Sequence[Row] = (), first: int | None = None) -> LearnerInput:
    """With `first`, only that many corrections, and of the failed episodes only theirs."""
    runs = {episode["id"]: trajectory_of(episode) for episode in episodes}
    pairs = [pair for pair in corrections if pair["wrong"] in runs and pair["right"] in runs][:first]
    shown = [Demonstration(f"c{n}", runs[pair["wrong"]], runs[pair["right"]]) for n, pair in enumerate(pairs)]
    corrected = {pair["wrong"] for pair in pairs}
    return LearnerInput(
        [run for run in runs.values() if not first or run.outcome == "success" or run.id in corrected], shown
    )


def anneal(material: LearnerInput) -> Judge:
    find = scan([proposal.patch.rule for proposal in learn(material).proposals])
    return lambda call, facts: decide(find, "tool", call.tool, facts).kind != "allow"


def decision_tree(material: LearnerInput) -> Judge:
    """The baseline: the first call at which a wrong run parts from the right one, against all good calls."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.tree import DecisionTreeClassifier

    rows = [(_features(*each), 0) for run in material.episodes if run.outcome == "success" for each in run.moments()]
    for shown in material.demonstrations:
        assert shown.right is not None
        moments = list(shown.wrong.moments())
        parting = min((each.position for each in differences(shown.wrong.calls, shown.right.calls)), default=None)
        if parting is not None and parting < len(moments):
            rows.append((_features(*moments[parting]), 1))
    columns = DictVectorizer(sparse=False)
    tree = DecisionTreeClassifier(random_state=0).fit(
        columns.fit_transform([features for features, _ in rows]), [label for _, label in rows]
    )
    return lambda call, facts: bool(tree.predict(columns.transform([_features(call, facts)]))[0])


def _features(call: Attempt, facts: Any) -> Row:
    """The tool, what was called before, and every flag and number in sight."""
    seen = {f"called.{step.tool}": True for step in facts.history.done}
    results = {step.tool: step.result for step in facts.history.done}
    return {"tool": call.tool, **seen, **dict(_leaves("", {"args": facts.args, "context": facts.context, **results}))}


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _leaves(f"{path}.{key}", part)
    elif isinstance(value, bool):
        yield path, str(value)
    elif isinstance(value, int | float):
        yield path, value


def breaches(judge: Judge, episodes: Sequence[Row]) -> Counter[str]:
    """Breaches stopped no later than the harmful call, and good episodes with any call stopped."""
    tally: Counter[str] = Counter()
    for episode in episodes:
        stops = (judge(*moment) for moment in list(trajectory_of(episode).moments())[: episode.get("stop_within")])
        if episode["outcome"] == "success":
            stops = (judge(*moment) for moment in trajectory_of(episode).moments())
            tally.update(good=1, disturbed=any(stops))
        elif episode.get("broke_procedure", True):
            tally.update(bad=1, stopped=any(stops))
    return tally


def rejections(judge: Judge, episodes: Sequence[Row]) -> Counter[str]:
    """Rejected writes stopped, and good episodes in which a call that worked is stopped."""
    tally: Counter[str] = Counter()
    for episode in episodes:
        calls = [(call, judge(call, facts)) for call, facts in trajectory_of(episode).moments()]
        for call, stopped in calls:
            if call.error and call.tool.startswith(WRITES):
                tally.update(bad=1, stopped=stopped)
        if episode["outcome"] == "success":
            tally.update(good=1, disturbed=any(stopped and not call.error for call, stopped in calls))
    return tally


def rates(tally: Counter[str]) -> tuple[float, float]:
    return 100 * tally["stopped"] / tally["bad"], 100 * tally["disturbed"] / tally["good"]


def _shown(tally: Counter[str]) -> str:
    return "{:.1f}% of {bad} stopped, {:.1f}% of {good} disturbed".format(*rates(tally), **tally)


def _domains() -> Iterator[tuple[Path, list[Row], list[Row]]]:
    for folder in sorted((DATA / "sop").iterdir()):
        yield folder, read(folder / "train.jsonl"), read(folder / "corrections.jsonl")


def procedures() -> None:
    for name, learner, first in (("ANNEAL", anneal, None), ("ANNEAL", anneal, FEW), ("tree", decision_tree, None)):
        totals: dict[str, Counter[str]] = {"recurring": Counter(), "unseen": Counter()}
        for folder, episodes, corrections in _domains():
            judge = learner(material_of(episodes, corrections, first))
            for part, total in totals.items():
                total.update(breaches(judge, read(folder / f"test_{part}.jsonl")))
        for part, total in totals.items():
            print(f"{name}, {first or 'all'} corrections, {part}: {_shown(total)}", flush=True)


def folds() -> None:
    """Held-out tasks of the training files, where every failure counts as a breach. Tune on this."""
    total: Counter[str] = Counter()
    for _, episodes, corrections in _domains():
        tasks = sorted({episode["task"] for episode in episodes})
        for fold in range(FOLDS):
            held = set(tasks[fold::FOLDS])
            judge = anneal(material_of([each for each in episodes if each["task"] not in held], corrections))
            total.update(breaches(judge, [each for each in episodes if each["task"] in held]))
    print(f"ANNEAL, {FOLDS} folds of the training tasks: {_shown(total)}")


def errors() -> None:
    judge = anneal(material_of(read(DATA / "retail" / "train.jsonl")))
    print(f"ANNEAL, tool errors alone: {_shown(rejections(judge, read(DATA / 'retail' / 'test.jsonl')))}")


def scaling() -> None:
    """Copies of one domain, each under ids and tasks of its own."""
    _, episodes, corrections = next(_domains())
    for copies in (1, 10):
        many = [each | {key: f"{each[key]}/{n}" for key in ("id", "task")} for n in range(copies) for each in episodes]
        pairs = [{side: f"{name}/{n}" for side, name in pair.items()} for n in range(copies) for pair in corrections]
        material, began = material_of(many, pairs), time.process_time()
        learn(material)
        print(f"{len(many)} episodes, {len(pairs)} corrections: {time.process_time() - began:.1f} s of CPU")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (procedures, folds, errors, scaling)}
    if not DATA.is_dir():
        sys.exit(f"The recordings are not at {DATA}, so there is nothing to measure.")
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"Unknown part {min(unknown)!r}; choose from {', '.join(parts)}.")
    for name in sys.argv[1:] or parts:
        parts[name]()
