"""Check a coding agent's work: judge the finish of its run against the state of its project."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate
from anneal.conditions.facts import Facts
from anneal.conditions.values import UNKNOWN
from anneal.errors import InputError
from anneal.features.coding.checking.places import places_at_fault
from anneal.features.coding.git_queries import commit_of
from anneal.features.coding.project import MAX_SOURCE, Project
from anneal.features.coding.released import started_runs
from anneal.model.decision import Decision
from anneal.model.effects import STOPS, EffectKind
from anneal.model.project_paths import paths_read
from anneal.model.reasons import reason
from anneal.model.rule import Rule
from anneal.runtime.bundles.feeds import FileFeed
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.run import Run

MAX_PLACES = 10
HOW_A_COMMAND_COUNTS = (
    "A command counts once it has ended with status 0, and the line's status is its own: put no `|`, `||` or `;` after "
    "it. To shorten its output, begin the line with `set -o pipefail;`."
)


@dataclass(frozen=True, slots=True)
class BrokenRule:
    patch: str
    reason: str
    places: list[str]
    """The files and lines at fault, or what a command printed."""

    def __str__(self) -> str:
        more = [f"and {len(self.places) - MAX_PLACES} more"] if len(self.places) > MAX_PLACES else []
        return "\n  ".join([f"{self.reason} [{self.patch}]", *self.places[:MAX_PLACES], *more])


@dataclass(frozen=True, slots=True)
class WorkVerdict:
    decision: Decision
    failures: list[BrokenRule]
    unchecked: list[str]
    """The patches that lacked a fact, such as which commands were run."""
    problems: list[str] = field(default_factory=list)
    """For the user: what could not be checked, and why."""
    advice: str = ""
    """For the agent, once for all failures."""


def uses_function(run: Run, name: str) -> bool:
    """Whether any of its rules does, those in shadow included."""
    return any(
        isinstance(part, c.Apply) and part.function == name for rule in run._book.rules for part in c.walk(rule.when)
    )


def in_force(run: Run) -> list[Rule]:
    """The rules that are on for the run. Shadow and expired ones are left out, since their commands must not run."""
    run._catch_up()
    unknown: dict[str, Any] = dict.fromkeys(c.FACTS, UNKNOWN)
    book, clock = run._book, replace(Facts(**unknown), now=datetime.now(UTC).isoformat())
    return [rule for rule in book.rules_on(run._run_log.unit) if not (book.reads_now and _has_ended(rule, clock))]


def watched(run: Run) -> list[Rule]:
    """The rules that are off for the run, as in shadow, and whose facts can be found without running or asking."""
    off = [rule for at, rule in enumerate(run._book.rules) if not run._book.is_on(at, run._run_log.unit)]
    return [rule for rule in off if not any(path[0] in ("passes", "judged") for path in paths_read([rule]))]


def _has_ended(rule: Rule, clock: Facts) -> bool:
    timed = [term for term in rule.terms if not any(isinstance(part, c.Lookup) for part in c.walk(term))]
    return any(evaluate(term, clock) is False for term in timed)


def needing_project(run: Run, tool: str, args: dict[str, Any]) -> list[Rule]:
    """The rules on this call that read `context.project`, less those that are false whatever it holds."""
    ids = _reading_project(run._book)
    reading = [rule for rule in (*in_force(run), *watched(run)) if rule.id in ids and rule.covers("tool", tool)]
    facts = replace(run._facts_at(tool, args), context=UNKNOWN)
    return [rule for rule in reading if evaluate(rule.when, facts) is not False]


@lru_cache(maxsize=8)
def _reading_project(book: Rulebook) -> set[str]:
    return {rule.id for rule in book.rules if paths_read([rule])}


def verify(run: Run, project: Project, reply: str | None = None) -> WorkVerdict:
    rules = {rule.id: rule for rule in in_force(run) if rule.moment == "finish" and rule.effect in STOPS}
    shadows = [rule for rule in watched(run) if rule.moment == "finish"]
    run.update_context(context := project.context([*rules.values(), *shadows]))
    decision, facts = run.before_finish(reply), Facts(context=context)
    failed = [rules[id] for id in decision.patches if id in rules and rules[id].effect != EffectKind.REQUIRE]
    failures = [
        BrokenRule(rule.id, reason(rule, facts), list(dict.fromkeys(places_at_fault(rule, facts, project.outputs))))
        for rule in failed
    ]
    if decision.kind in STOPS and not failures:
        failures = [BrokenRule(", ".join(decision.by), decision.reason or "", [])]
    unchecked = [id for id in decision.unknown if id in rules and id not in decision.patches]
    problems = why_unchecked([rules[id] for id in decision.unknown if id in rules], project)
    if project.unread:
        names = ", ".join(project.unread[:MAX_PLACES]) + ", ..." * (len(project.unread) > MAX_PLACES)
        problems.append(f"The lines of {names} were not checked: unreadable, or over {MAX_SOURCE // 2**20} MiB.")
    advice = HOW_A_COMMAND_COUNTS if any(map(reads_ran, failed)) else ""
    return WorkVerdict(decision, failures, unchecked, problems, advice)


def reads_ran(rule: Rule) -> bool:
    return ("ran",) in paths_read([rule])


def why_unchecked(rules: Sequence[Rule], project: Project) -> list[str]:
    """One line for each thing that kept a fact from these rules."""
    hindered: dict[str, list[str]] = {}
    for rule in rules:
        if causes := [project.hindrances[p[-1]] for p in sorted(paths_read([rule])) if p[-1] in project.hindrances]:
            hindered.setdefault(causes[0], []).append(rule.id)
    return [not_checked(ids, cause) for cause, ids in hindered.items()]


def not_checked(ids: Sequence[str], cause: str) -> str:
    more = f" and {len(ids) - MAX_PLACES} more" if len(ids) > MAX_PLACES else ""
    return f"[{', '.join(ids[:MAX_PLACES])}]{more} {'was' if len(ids) == 1 else 'were'} not checked: {cause}"


def verify_project(
    root: Path, base: str | None, workspace: Path, process: str | None
) -> tuple[list[BrokenRule], list[str], list[str]]:
    """Check the changes since the commit `base`, with no agent. Gives the failures, unchecked patches and problems."""
    commit = commit_of(root, base) if base else None
    if base and not commit:
        raise InputError(f"git knows no commit {base!r} here", hint="give a branch, a tag or a hash")
    runs, _, problems = started_runs(workspace, process, "verify")
    if problems:
        FileFeed(workspace, process).first()  # without the project's own rules, a pass would mean nothing
    project = Project(root, commit)
    verdicts = [verify(run, project) for run in runs]
    failures = [failure for verdict in verdicts for failure in verdict.failures]
    problems += dict.fromkeys(problem for verdict in verdicts for problem in verdict.problems)
    return failures, [id for verdict in verdicts for id in verdict.unchecked], problems


def judge_finish(run: Run, root: Path, reply: str | None, ran: Sequence[str] | None) -> Decision:
    """`verify` as one decision whose reason lists every failure, for `anneal.adapters.coding`."""
    commands = None if ran is None else [(math.inf, command) for command in ran]
    verdict = verify(run, Project(root, commands=commands), reply)
    return replace(verdict.decision, reason="\n".join(map(str, verdict.failures)) or verdict.decision.reason)
