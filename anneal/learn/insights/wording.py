"""A problem's title, and the command that deals with it."""

from collections.abc import Mapping

from anneal.learn.insights.problems import Kind, Problem, Sighting
from anneal.learn.model.excerpts import cut
from anneal.model.versions import PatchStatus, Version
from anneal.text import listed

LONGEST_NAME = 60

_TITLES = {
    Kind.TOOL_ERROR: "Gets the error “{cause}” from {tools}",
    Kind.LOOP: "Keeps trying {0} after it has failed twice",
    Kind.REPEAT: "Repeats a call of {0}, and gets the same answer",
    Kind.NO_LOOK_UP: "Calls {0} without looking up its {1}",
    Kind.SKIPPED_STEP: "Skips {0}, which usually comes before {tools}",
    Kind.NO_CONFIRMATION: "Calls {0} without the user's confirmation",
    Kind.EXTRA_WRITE: "Calls {0} where successful runs of the task do not",
    Kind.WRONG_ARGUMENT: "Calls {0} with other arguments than successful runs of the task",
    Kind.MISSING_WRITE: "Leaves out a call of {0} that successful runs of the task make",
    Kind.GIVES_UP: "Ends without making the change that successful runs of the task make",
    Kind.EARLY_HAND_OVER: "Hands over with {tools} where successful runs of the task carry on",
    Kind.FAILING_WRITE: "Calls {0} in tasks that never succeed",
    Kind.BREACH: "Breaks the patch {cause}, which is not enforced yet",
}
DETAIL_LABELS = {
    Kind.WRONG_ARGUMENT: "differs in",
    Kind.GIVES_UP: "not called",
    Kind.EARLY_HAND_OVER: "not called",
    Kind.SKIPPED_STEP: "before",
}


def title(problem: Problem) -> str:
    tools = listed(map(short, problem.tools), limit=3)
    return _TITLES[problem.kind].format(*map(short, problem.subject), cause="".join(problem.subject), tools=tools)


def short(name: str) -> str:
    """A model may make up a tool whose name is a paragraph."""
    return cut(" ".join(name.split()), LONGEST_NAME)


def about(verb: str, id: str, *options: str) -> list[str]:
    """The words of a command, after `anneal`. An id that looks like an option goes last, after `--`."""
    return [verb, *options, "--", id] if id.startswith("-") else [verb, id, *options]


def next_command(problem: Problem, run: str, seen: Sighting, versions: Mapping[str, Version]) -> list[str]:
    step = "--step", str(seen.step)
    match problem.kind:
        case Kind.TOOL_ERROR | Kind.LOOP:
            return ["learn"]
        case Kind.BREACH:
            return _next_for_patch(versions[problem.subject[0]])
        case Kind.EXTRA_WRITE | Kind.REPEAT:
            return about("correct", run, *step, "--instead", "none")
        case Kind.NO_CONFIRMATION:
            return about("correct", run, *step, "--note", f"Get the user's confirmation before {seen.tool}.")
        case Kind.NO_LOOK_UP:
            return about("correct", run, *step, "--note", f"Look up the {problem.subject[1]} before {seen.tool}.")
        case Kind.SKIPPED_STEP:
            return about("correct", run, *step, "--note", f"Call {problem.subject[0]} before {seen.tool}.")
    return about("correct", run, "--right", seen.right) if seen.right else about("episodes", run)


def _next_for_patch(version: Version) -> list[str]:
    if version.status == PatchStatus.APPROVED:
        return about("rollout", version.key, "--shadow")
    if version.status == PatchStatus.SHADOW:
        return about("rollout", version.key, "--percent", "10")
    return about("show", version.key)
