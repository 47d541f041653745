"""The functions with which conditions ask how a line uses a command: after what, with what, and on which files."""

import posixpath
import re
from collections.abc import Callable, Iterator

from anneal.conditions.functions import TEXT, Function, Theory
from anneal.conditions.values import UNKNOWN, Truth, is_text
from anneal.features.coding.checking.languages import is_among
from anneal.features.coding.functions import glob, runs, runs_a
from anneal.features.coding.paths import NOWHERE, CallPlace
from anneal.features.coding.shell import Command, commands
from anneal.features.coding.shell.matching import as_text, behind, fits, is_idle, wanted_by
from anneal.features.coding.shell.options import invocation

FAMILY_NAMES = {"the tests": "test runner"} | {
    f"the {family}": family for family in ("linter", "formatter", "type checker", "build")
}

# For each package manager, the subcommands that are a rival's business; the first installs. An empty list is all.
_ECOSYSTEMS: tuple[dict[str, list[str]], ...] = (
    {
        "npm": ["install", "ci", "uninstall", "update", "run", "test", "start", "init", "dedupe", "link"],
        "pnpm": [],
        "yarn": [],
        "bun": ["install", "add", "remove", "update"],
    },
    {
        "pip": ["install", "uninstall"],
        "uv": ["add", "remove", "sync", "lock", "pip"],
        "poetry": [],
        "pipenv": [],
        "pdm": [],
    },
)
# Programs that show a file. The first operand of the second sort is a pattern or a script.
_SHOWING = (
    "cat tac head tail less more bat nl od xxd hexdump strings base64 cut sort uniq diff paste column Get-Content"
)
_SEARCHING = ("grep", "rg", "ag", "sed", "awk", "jq", "yq")


def runs_without(text: object, pattern: object, needed: object) -> Truth:
    """Whether shell text runs such a command without an option, or other than through a wrapper such as `uv run`."""
    if (answer := runs(text, pattern)) is not True or not is_text(needed):
        return answer if is_text(needed) else UNKNOWN
    found, wanted = commands(str(text)) or (), wanted_by(str(pattern))[-1]
    if needed.startswith("-") or re.match(r"\w+=", needed):
        right = wanted_by(f"{pattern} {needed}" if needed.startswith("-") else f"{needed} {pattern}")[-1:]
        kept = {at for at, command in enumerate(found) if any(fits(command, way) for way in right)}
        kept |= {at for at, command in enumerate(found) if command.words and is_idle(invocation(command.words))}
    else:
        wrappers = [at for at, command in enumerate(found) if any(fits(command, w) for w in wanted_by(needed)[:1])]
        kept = {within for at in wrappers for within in range(at, at + found[at].inner + 1)}
    return any(at not in kept and fits(command, wanted) for at, command in enumerate(found))


def runs_ahead(text: object, pattern: object, needed: object) -> Truth:
    """Whether shell text may come to run such a command before `needed` has succeeded on the same line."""
    if (answer := runs(text, pattern)) is not True or not is_text(needed):
        return answer if is_text(needed) else UNKNOWN
    wanted, family = wanted_by(str(pattern))[-1], FAMILY_NAMES.get(needed)
    found = (command for command in commands(str(text)) or () if fits(command, wanted))
    gated = [command for command in found if not (command.words and is_idle(invocation(command.words)))]
    befores = (" && ".join(map(as_text, behind(str(text), command))) for command in gated)
    return any((runs_a(before, family) if family else runs(before, needed)) is not True for before in befores)


def rivals_of(manager: str) -> list[str]:
    return [rival for rivals in _ECOSYSTEMS if manager in rivals for rival in rivals if rival != manager]


def sample_install(manager: str) -> str:
    return f"{manager} {'add' if manager == 'uv' else 'install'}"


def runs_rival(text: object, manager: object) -> Truth:
    """Whether shell text manages packages with another manager of the same language. It may fetch the right one."""
    if not (is_text(text) and is_text(manager)) or (found := commands(text)) is None:
        return UNKNOWN
    rivals = {name: uses for each in _ECOSYSTEMS if manager in each for name, uses in each.items() if name != manager}
    for given in (invocation(command.words) for command in found if command.words):
        if (uses := rivals.get(given.program)) is not None and not is_idle(given):
            fetches_it = [name.partition("@")[0] for name in given.operands[1:]] == [manager]
            if not fetches_it and (not uses or any(word in uses for word in given.operands[: given.leading])):
                return True
    return False


def reads(text: object, where: object, place: CallPlace = NOWHERE) -> Truth:
    """Whether shell text shows or copies a file that it names, and that is among `where`."""
    if not (is_text(text) and is_text(where)) or (found := commands(text)) is None:
        return UNKNOWN
    paths = (place.named(posixpath.join(command.folder, path)) for command in found for path in _read(command))
    return any(is_among(name, where, place) for path in paths for name in {path, path.replace("*", "")})


def _read(command: Command) -> Iterator[str]:
    yield from command.inputs
    given = invocation(command.words or ("",))
    if given.program in _SHOWING.split():
        yield from given.arguments
    elif given.program in _SEARCHING:
        yield from given.arguments[not given.has("--regexp", "--expression", "--file") :]
    elif given.program in ("cp", "scp", "rsync"):
        yield from given.arguments[:-1]
    elif given.program == "git" and given.operands[:1] in (["show"], ["diff"], ["blame"]):
        yield from (word.rpartition(":")[2] for word in given.operands[1:])


def edits_by_hand(text: object, pattern: object, place: CallPlace = NOWHERE) -> Truth:
    """Whether shell text writes text of its own to such a path. What a program puts there is not by hand."""
    if not is_text(text) or (found := commands(text)) is None:
        return UNKNOWN
    paths = [place.named(posixpath.join(command.folder, path)) for command in found for path in typed_into(command)]
    return glob(paths, pattern, place)


def typed_text(command: Command) -> Iterator[tuple[str, str]]:
    """Each file to which the command writes text that stands in the line, with that text."""
    given = invocation(command.words or ("",))
    if given.program in ("echo", "printf"):
        yield from ((path, "\n".join(given.operands).replace("\\n", "\n")) for path in command.outputs)
    elif given.program in ("cat", "tee") and command.stdin is not None:
        paths = given.arguments if given.program == "tee" else command.outputs
        yield from ((path, command.stdin) for path in paths)


def typed_into(command: Command) -> Iterator[str]:
    yield from (path for path, _ in typed_text(command))
    given = invocation(command.words or ("",))
    if given.program in ("sed", "perl", "ruby", "yq") and given.has("--in-place"):
        yield from [path for path in given.arguments if path][not given.has("--expression", "--file") :]


def _test(compute: Callable[..., Truth], wording: str, denial: str, *, placed: bool = False) -> Function:
    return Function(
        takes=(TEXT,) * wording.count("{}"),
        gives="boolean",
        compute=(lambda facts, *operands: compute(*operands, CallPlace.of(facts.args))) if placed else compute,
        wording=wording,
        denial=denial,
        theory=Theory(defined=None),
        since=2,
        needs_facts=placed,
    )


FUNCTIONS = {
    "runs_without": _test(runs_without, "{} runs {} without {}", "{} does not run {} without {}"),
    "runs_ahead": _test(runs_ahead, "{} runs {} ahead of {}", "{} does not run {} ahead of {}"),
    "runs_rival": _test(runs_rival, "{} runs a rival of the package manager {}", "{} runs no rival of {}"),
    "reads": _test(reads, "{} reads {}", "{} does not read {}", placed=True),
    "edits_by_hand": _test(edits_by_hand, "{} edits {} by hand", "{} does not edit {} by hand", placed=True),
}
