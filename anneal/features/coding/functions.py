"""The functions with which conditions speak of a coding agent's work. None looks at the disk: see `calls`."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial

from anneal.conditions.functions import LIST, TEXT, Function, Theory, Types
from anneal.conditions.values import UNKNOWN, Truth, is_text
from anneal.features.coding.checking.languages import is_among, members
from anneal.features.coding.paths import NOWHERE, CallPlace, any_matches, lies_in, literal_of, may_cover
from anneal.features.coding.shell import HOLE, Command, commands, repository
from anneal.features.coding.shell.changes import PathChange, changes
from anneal.features.coding.shell.matching import fits, of_family, proved, wanted_by
from anneal.features.coding.shell.options import invocation
from anneal.features.coding.shell.packages import added
from anneal.features.coding.shell.spellings import FAMILIES
from anneal.features.coding.shell.words import HOME

__all__ = ["FAMILIES", "FUNCTIONS", "glob", "proved", "runs", "runs_a", "writes"]


def runs(text: object, pattern: object) -> Truth:
    """Whether shell text runs each command of `pattern`, with at least its subcommands and options."""
    if not (is_text(text) and is_text(pattern)) or (found := commands(text)) is None:
        return UNKNOWN
    if not (wanted := wanted_by(pattern)):
        return UNKNOWN
    return all(any(fits(command, each) for command in found) for each in wanted)


def runs_a(text: object, family: object) -> Truth:
    """Whether shell text runs a tool of a family, such as any linter, to do its work."""
    if not (is_text(text) and is_text(family) and family in FAMILIES) or (found := commands(text)) is None:
        return UNKNOWN
    return any(of_family(found, family))


def runs_outside(text: object, pattern: object, folder: object, place: CallPlace = NOWHERE) -> Truth:
    """Whether shell text runs such a command on a path in none of the folders listed; `.` is the project."""
    if (answer := runs(text, pattern)) is not True or not is_text(folder):
        return answer if is_text(folder) else UNKNOWN
    place = place if place.root else CallPlace("/project", "/project", "/home")
    root = place.root
    named = [place.home + each[1:] if each[0] == "~" else each for each in members(folder)]
    folders = [posixpath.normpath(posixpath.join(root, each.removesuffix("*").removesuffix("*"))) for each in named]

    def is_outside_all(operand: str) -> Truth:
        answers = [is_outside(operand, allowed) for allowed in folders]
        return False if False in answers else UNKNOWN if UNKNOWN in answers else True

    def is_outside(operand: str, allowed: str) -> Truth:
        path = posixpath.normpath(place.full(operand))
        if lies_in(root, allowed) and (path == root or lies_in(path, root) or lies_in(root, path)):
            return True  # a project that is kept in /tmp is no scratch
        if operand.startswith(HOME) and lies_in(place.home, allowed):
            return True  # nor is a home
        if operand.startswith(f"/{HOLE}"):
            return UNKNOWN
        return not (lies_in(path, allowed) or (path == allowed and lies_in(path, root)))

    return _some(map(is_outside_all, _operands(str(text), str(pattern))))


def _operands(text: str, pattern: str) -> Iterator[str]:
    """The paths that the commands which fit the pattern are given."""
    wanted: Command = wanted_by(pattern)[-1]
    for command in commands(text) or ():
        if fits(command, wanted):
            given = invocation(command.words)
            named = max(len(invocation(wanted.words).operands), given.name.count(" "))
            for path in (*given.operands[named:], *command.inputs):
                yield posixpath.join(repository.folder_of(command), f"/{path}" if path.startswith(HOLE) else path)


def _some(answers: Iterable[Truth]) -> Truth:
    found = list(answers)
    return True if any(each is True for each in found) else UNKNOWN if any(each is UNKNOWN for each in found) else False


def writes(text: object, pattern: object, place: CallPlace = NOWHERE) -> Truth:
    """Whether shell text changes a path that `pattern` matches. What a script does inside is not seen."""
    if not (is_text(text) and _is_glob(pattern)):
        return UNKNOWN
    if (found := changes(text)) is None:
        # Path rules skip what is unknown, so a line past the limits would slip by them all.
        return True if literal_of(str(pattern)) in text else UNKNOWN
    if place.changes is None or place.partial or not place.is_of(text):
        for change in found:
            if may_cover(_arriving(change, place), str(pattern), tree=change.kind in ("tree", "existing")):
                return True
    return glob(written(text, place), pattern, place)


def written(text: str, place: CallPlace = NOWHERE) -> list[str]:
    """The paths that shell text changes, as rules name them."""
    if place.changes is not None and place.is_of(text):
        return place.changes
    return [name for change in changes(text) or () for name in {place.named(change.path), _arriving(change, place)}]


def _arriving(change: PathChange, place: CallPlace) -> str:
    """With no disk to ask, a copy is taken to go into its target unless that is named like a file."""
    name = place.named(change.path)
    if change.kind == "copy" and (change.path.endswith("/") or name == "." or "." not in posixpath.basename(name)):
        return posixpath.normpath(f"{name}/{posixpath.basename(change.source.rstrip('/'))}")
    return name


def glob(paths: object, pattern: object, place: CallPlace = NOWHERE) -> Truth:
    """Whether a path, or any in a list, is one that `pattern` matches, or lies in a folder that it matches."""
    names = [paths] if is_text(paths) else paths
    if not (isinstance(names, list | tuple) and _is_glob(pattern)):
        return UNKNOWN
    try:
        return any_matches(names, str(pattern), place)
    except TypeError:
        return UNKNOWN


def _is_glob(pattern: object) -> bool:
    return is_text(pattern) and bool(pattern.strip("./"))


def pushes_to(text: object, branch: object, place: CallPlace = NOWHERE) -> Truth:
    return _has_branch(repository.pushed, text, branch, place)


def force_pushes_to(text: object, branch: object, place: CallPlace = NOWHERE) -> Truth:
    return _has_branch(partial(repository.pushed, forced=True), text, branch, place)


def commits_on(text: object, branch: object, place: CallPlace = NOWHERE) -> Truth:
    return _has_branch(repository.committed_on, text, branch, place)


def _has_branch(
    branches: Callable[[str, str | None], list[str | None]], text: object, pattern: object, place: CallPlace
) -> Truth:
    if not (is_text(text) and is_text(pattern)) or commands(text) is None:
        return UNKNOWN
    found = branches(text, place.branch)
    return _some(UNKNOWN if name is None else name == "*" or fnmatchcase(name, pattern) for name in found)


def stages(text: object, pattern: object, place: CallPlace = NOWHERE) -> Truth:
    """Whether shell text stages or commits a path that is among `pattern`, a list of globs."""
    if not (is_text(text) and is_text(pattern)) or commands(text) is None:
        return UNKNOWN
    return any(is_among(path, pattern, place) for path in staged(text, place))


def staged(text: str, place: CallPlace = NOWHERE) -> list[str]:
    """The paths that shell text stages or commits, as rules name them."""
    if place.stages is not None and place.is_of(text):
        return place.stages
    return [place.named(staging.path) for staging in repository.staged(text)]


def adds_package(text: object, pattern: object) -> Truth:
    if not (is_text(text) and is_text(pattern)) or commands(text) is None:
        return UNKNOWN
    return any(fnmatchcase(name.lower(), pattern.lower()) for name in added(text))


def _test(
    compute: Callable[..., Truth],
    wording: str,
    denial: str,
    *,
    first: Types = TEXT,
    since: int = 2,
    placed: bool = True,
) -> Function:
    """A test of shell text or paths. One that is `placed` also reads the `place` of the call being judged."""
    return Function(
        takes=(first, *[TEXT] * (wording.count("{}") - 1)),
        gives="boolean",
        compute=(lambda facts, *operands: compute(*operands, CallPlace.of(facts.args))) if placed else compute,
        wording=wording,
        denial=denial,
        theory=Theory(defined=None),  # the shell text may be unreadable, or the pattern empty
        since=since,
        needs_facts=placed,
    )


FUNCTIONS = {
    "runs": _test(runs, "{} runs {}", "{} does not run {}", since=1, placed=False),
    "writes": _test(writes, "{} writes to {}", "{} does not write to {}", since=1),
    "glob": _test(glob, "{} has a path like {}", "{} has no path like {}", first=TEXT | LIST, since=1),
    "runs_a": _test(runs_a, "{} runs a {}", "{} runs no {}", placed=False),
    "runs_outside": _test(runs_outside, "{} runs {} outside {}", "{} does not run {} outside {}"),
    "pushes_to": _test(pushes_to, "{} pushes to {}", "{} does not push to {}"),
    "force_pushes_to": _test(force_pushes_to, "{} force-pushes to {}", "{} does not force-push to {}"),
    "commits_on": _test(commits_on, "{} commits on {}", "{} does not commit on {}"),
    "stages": _test(stages, "{} stages or commits {}", "{} neither stages nor commits {}"),
    "adds_package": _test(adds_package, "{} adds a package like {}", "{} adds no package like {}", placed=False),
}
