"""Measure the learner on recorded agents: beside a decision tree, on tool errors alone, and as the data grows.

    python benchmarks/learning.py [procedures] [folds] [policy] [errors] [scaling]

The recordings are those of SOPBench and τ²-bench, read from ../shared/data beside the repository.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from anneal.conditions.facts import Facts
from anneal.learn.evidence.alignment import differences
from anneal.learn.learner import learn
from anneal.learn.lessons import Demonstration, LearnerInput
from anneal.model.decision import decide, scan
from anneal.model.patch import Patch
from anneal.model.trajectory import Attempt, trajectory_of

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
WRITES = ("cancel_", "exchange_", "modify_", "return_")  # the shop's tools that change an order
FEW = 30
FOLDS = 5
TEST_LABELS = ("broke_procedure", "stop_within")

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
    return judge_of(proposal.patch for proposal in learn(material).proposals)


def judge_of(patches: Iterable[Patch]) -> Judge:
    find = scan([patch.rule for patch in patches])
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


def splits(folder: Path) -> Iterator[tuple[list[Row], list[Row], dict[str, list[Row]]]]:
    """Training runs, corrections and test runs, such that each task is unseen once. Other models make the test runs."""
    labels = json.loads((folder / "train_breaches.json").read_text(encoding="utf-8"))
    recurring = read(folder / "test_recurring.jsonl")
    runs = [each | labels.get(each["id"], {}) for each in read(folder / "train.jsonl")]
    runs += [*recurring, *read(folder / "test_unseen.jsonl")]
    testers, tasks = {each["model"] for each in recurring}, sorted({each["task"] for each in runs})
    for fold in range(FOLDS):
        held, rng = set(tasks[fold::FOLDS]), random.Random(fold)
        known = [each for each in runs if each["task"] not in held]
        training = [each for each in known if each["model"] not in testers]
        corrections = [
            {"wrong": each["id"], "right": rng.choice(good)}
            for each in training
            if each["outcome"] == "failure"
            if (good := [e["id"] for e in training if e["task"] == each["task"] and e["outcome"] == "success"])
        ]
        tests = {"recurring": [each for each in known if each["model"] in testers]}
        yield training, corrections, tests | {"unseen": [each for each in runs if each["task"] in held]}


def assessed(episodes: Sequence[Row], corrections: Sequence[Row], *options: str) -> list[Row]:
    """What `anneal learn` proposes in a new workspace, with what the gate says of each patch."""
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in (("episodes", episodes), ("corrections", corrections)):
            unlabelled = ({key: row[key] for key in row if key not in TEST_LABELS} for row in rows)
            Path(folder, f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in unlabelled), "utf-8")
        road = [["init"], ["ingest", "episodes.jsonl"], ["graph", "mine"], ["correct", "corrections.jsonl"]]
        for command in [*road, ["learn", "--json", *options]]:
            done = subprocess.run(
                [sys.executable, "-m", "anneal", *command], cwd=folder, check=True, capture_output=True
            )
    return json.loads(done.stdout)["proposed"]


def folds(*, with_policy: bool = False) -> None:
    """Of the patches that pass the gate."""
    totals: dict[str, Counter[str]] = {"recurring": Counter(), "unseen": Counter()}
    for folder, _, _ in _domains():
        options = ["--policy", str(folder / "policy.txt")] if with_policy else []
        for training, corrections, tests in splits(folder):
            passing = [each["patch"] for each in assessed(training, corrections, *options) if each["passes"]]
            for part, total in totals.items():
                total.update(breaches(judge_of(map(Patch.of, passing)), tests[part]))
    for part, total in totals.items():
        print(f"{FOLDS} splits{', with the policy' * with_policy}, {part}: {_shown(total)}", flush=True)


def policy() -> None:
    folds(with_policy=True)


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
    parts = {part.__name__: part for part in (procedures, folds, policy, errors, scaling)}
    if not DATA.is_dir():
        sys.exit(f"The recordings are not at {DATA}, so there is nothing to measure.")
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"Unknown part {min(unknown)!r}; choose from {', '.join(parts)}.")
    for name in sys.argv[1:] or parts:
        parts[name]()
