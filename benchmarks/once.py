"""One correction with a note: is the patch that comes of it the rule that was meant?

    python benchmarks/once.py [FOLDER...] [--show]

A folder holds history.jsonl (good runs), lessons.jsonl (one corrected run for each rule) and test.jsonl.gz (other runs,
with a label for each call). A rule is right if it stops 80% of its other breaches and disturbs at most 2% of the runs
that kept the rules, and harmful if it disturbs more than 5%. Every proposal is scored, with no gate in between.
"""

import argparse
import gzip
import json
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

from anneal.learn.learner import learn
from anneal.learn.lessons import Demonstration, LearnerInput
from anneal.model.decision import decide, scan
from anneal.model.english import statements
from anneal.model.episode import Call
from anneal.model.trajectory import trajectory_of

DATA = Path(__file__).resolve().parents[2] / "shared/data/once"


def read(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def taught(lesson, history):
    given = lesson["correction"]
    wrong, instead = trajectory_of(given["wrong"]), [Call.of(call) for call in given["instead"]]
    return learn(
        LearnerInput([*history, wrong], [Demonstration("c", wrong, None, given["step"], instead, given["note"])])
    )


def score(rules, lesson, tests):
    """The percentages stopped and disturbed. Each customer weighs the same among the breaches."""
    stopped, disturbed, find = defaultdict(list), [], scan(rules)
    for task, calls in (test for test in tests if test[0] != lesson["correction"]["wrong"]["task"]):
        fine = []
        for call, facts, label in calls:
            decision = decide(find, "tool", call.tool, facts)
            if isinstance(label, dict) and lesson["rule"] in label:
                right = label[lesson["rule"]]
                is_mended = isinstance(right, dict) and decision.args == call.args | right
                stopped[task].append(is_mended if decision.kind == "rewrite" else decision.kind != "allow")
            elif label == "fine" and (call.tool == lesson["tool"] or decision.kind != "allow"):
                fine.append(decision.kind != "allow")
        if fine:
            disturbed.append(any(fine))
    return 100 * mean(map(mean, stopped.values())), 100 * mean(disturbed)


def results(folder, only=None):
    """For each lesson: itself, what was learned, the verdict and the two percentages."""
    history = [trajectory_of(episode) for episode in read(folder / "history.jsonl")]
    tests = [
        (
            episode["task"],
            [(call, facts, episode["labels"][call.index]) for call, facts in trajectory_of(episode).moments()],
        )
        for episode in read(folder / "test.jsonl.gz")
    ]
    for lesson in read(folder / "lessons.jsonl"):
        if not only or lesson["rule"] in only:
            lessons = taught(lesson, history)
            stopped, disturbed = score([each.patch.rule for each in lessons.proposals], lesson, tests)
            is_right = stopped >= 80 and disturbed <= 2
            verdict = (
                "harmful" if disturbed > 5 else "right" if is_right else "partly" if lessons.proposals else "asked"
            )
            yield lesson, lessons, verdict, stopped, disturbed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, default=sorted(DATA.glob("*/")))
    parser.add_argument("--show", action="store_true", help="print each note and what came of it")
    options, tally = parser.parse_args(), Counter()
    for folder in options.folders:
        for lesson, lessons, verdict, stopped, disturbed in results(folder):
            tally[verdict] += 1
            if options.show:
                print(f"{verdict:8}{folder.name}/{lesson['rule']}: {stopped:.0f}% stopped, {disturbed:.1f}% disturbed")
                said = [str(statements(each.patch.rule)[0]) for each in lessons.proposals] or [
                    lessons.verdicts[0].reason
                ]
                print(*(f"        {line}" for line in (lesson["correction"]["note"], *said)), sep="\n")
    print(
        f"{tally.total()} lessons: "
        + ", ".join(f"{tally[word]} {word}" for word in ("right", "partly", "asked", "harmful"))
    )


if __name__ == "__main__":
    main()
