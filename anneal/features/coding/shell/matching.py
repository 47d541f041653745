"""Whether a command is one that a rule's pattern means, and which commands a line's success proves."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from anneal.features.coding.shell import spellings
from anneal.features.coding.shell.options import Invocation, invocation
from anneal.features.coding.shell.reader import LINE, Command, Proofs, commands
from anneal.features.coding.shell.words import HOLE, START, spelled
from anneal.features.coding.shell.wrappers import may_run_others, program, unversioned

_PLAIN = re.compile(r"(?:[\w -]|\.(?!\.))+")
_PLACEHOLDER = r"<[A-Za-z][\w./|-]*(?: [\w-]+)*>|(?<![$\w])\{[\w-]+\}|(?<=[\"'])(?:\.\.\.|…)(?=[\"'])"
_OMISSION = r"(?<= )(?:\[[\w<-][\w <>.|=-]*\]|\.\.\.|…)(?= |$)|(?<=>)\.\.\.|:\*$"


@lru_cache(maxsize=1024)
def wanted_by(pattern: str) -> tuple[Command, ...]:
    """The commands of a pattern. A placeholder becomes a hole, and `[optional]` parts and `...` are left out."""
    words = tuple(pattern.split())
    if _PLAIN.fullmatch(pattern) and words and not may_run_others(words[0]):
        return (Command(words, (), START),)  # as most are, and a hook may have hundreds to read
    if re.search(r"[<{\[…]|\.\.\.|:\*", pattern):
        pattern = re.sub(_PLACEHOLDER, HOLE, re.sub(_OMISSION, "", pattern))
    if re.fullmatch(r"\w+=\S*", pattern):
        pattern += " *"
    found = [command for command in commands(pattern) or () if command.words]
    if not any(command.env or "".join(command.words).strip(HOLE) for command in found):
        return ()  # it names nothing, and would fit every command
    for at, command in enumerate(found[:-1]):
        inner = found[at + 1].words
        # The arguments of a wrapped command are compared in its own layer, where their spellings are known.
        if command.inner and len(inner) > 1 and command.words[-len(inner) :] == inner:
            found[at] = command._replace(words=command.words[: 1 - len(inner)])
    return tuple(found)


def fits(command: Command, wanted: Command) -> bool:
    """Whether it has at least the pattern's variables, subcommands, options and operands."""
    if not command.words:
        return False
    # `curl | bash` is also `bash <(curl)`, but not `curl && bash test.sh`.
    if wanted.is_piped and not (command.is_piped or HOLE in (*command.words, *command.inputs)):
        return False
    if not all(name in command.env and _like(command.env[name], value) for name, value in wanted.env.items()):
        return False
    outputs = [posixpath.normpath(path) for path in command.outputs]
    for target in set(wanted.outputs) - {"/dev/null"}:
        if not any(path != "/dev/null" and _like(path, posixpath.normpath(target or "*")) for path in outputs):
            return False
    given, first = invocation(command.words), wanted.words[0]
    if first.startswith("-"):  # an option alone, which is read as this command would read it
        if command.inner or given.program in spellings.TEXT_ONLY or given.name in spellings.TEXT_ONLY:
            return False
        return _has_options(given, invocation((*given.name.split(" "), *wanted.words)))
    name, needed = program(command.words[0]), invocation(wanted.words[:1])
    if not _like(given.program, needed.program):
        return False
    needed = invocation(wanted.words)
    # A rule that names only a program, or a version of it, may be about that very spelling.
    if len(wanted.words) == 1 or program(first) != unversioned(program(first)):
        if not (_like(name, program(first)) or program(first) in (unversioned(name), _same_tool(given))):
            return False
        return len(wanted.words) == 1 or _has_arguments(given, needed)
    return _has_arguments(given, needed)


def _same_tool(given: Invocation) -> str:
    return "" if given.program == "docker" else given.program


def _has_arguments(given: Invocation, needed: Invocation) -> bool:
    if not _has_options(given, needed):
        return False
    if needed.name == "git checkout" and needed.paths_from is not None and given.paths_from is None:
        # Here `--` tells files from a branch.
        return needed.arguments == ["."] == given.arguments
    if needed.operands == ["run"] and given.says_run:
        return True
    on_files = needed.name in spellings.ON_FILES
    words = [word for word in needed.operands if on_files or word != "*"]
    operands = given.operands or ["install"] * (given.program == "yarn" and not is_idle(given))
    if given.name == "git push":
        operands = [branch_of(word) if at > 1 else word for at, word in enumerate(operands)]
        words = [branch_of(word) if at > 1 else word for at, word in enumerate(words)]

    def same(operand: str, word: str) -> bool:
        operand, word = posixpath.normpath(operand), posixpath.normpath(word)
        return operand == word if on_files and posixpath.basename(word) == "*" else _like(operand, word)

    remaining = iter(operands)
    if words and not any(same(operand, words[0]) for operand in operands[: given.leading]):
        return False
    return all(any(same(operand, word) for operand in remaining) for word in words)


def _has_options(given: Invocation, needed: Invocation) -> bool:
    for name, values in needed.options.items():
        if not (named := [each for each in given.options if _like(each, name)]):
            return False
        found = given.values(*named) or given.operands  # the value of an unknown option looks like an operand
        if name == "-c":  # git's settings have names of any case, and a rule may leave out the value
            found = [form for each in found for form in (each, each.lower(), each.partition("=")[0])]
            values = [f"{value}*" if value.endswith("=") else value for value in values]
        if not all(any(_like(each, value) for each in found) for value in values):
            return False
    return True


def _like(text: str, pattern: str) -> bool:
    if "*" not in pattern and HOLE not in pattern:
        return text == pattern
    return fnmatchcase(text, pattern.replace("[", "[[]").replace("?", "[?]").replace(HOLE, "*"))


def branch_of(refspec: str) -> str:
    """The branch that a push of this changes."""
    return refspec.removeprefix("+").rpartition(":")[2].removeprefix("refs/heads/")


def is_idle(given: Invocation) -> bool:
    return given.has(*spellings.IDLE) and not (given.has("-h", "-V") and given.operands)


def of_family(found: Sequence[Command], family: str) -> Iterator[Command]:
    for command in found:
        if command.words and not is_idle(given := invocation(command.words)):
            for pattern in spellings.FAMILIES[family]:
                if pattern.partition(" ")[0] == given.program and all(fits(command, w) for w in wanted_by(pattern)[:1]):
                    yield command
                    break


def proved(text: str) -> list[str]:
    """The commands that have done their work with success if the line exits with 0, each as shell text."""
    return [as_text(command) for command in _proved_by(text, (LINE,))]


def behind(text: str, command: Command) -> list[Command]:
    """The commands of the line that have done their work with success by the time that this one runs."""
    return _proved_by(text, command.after)


def _proved_by(text: str, proofs: Proofs) -> list[Command]:
    """A wrapper counts only if all that it runs does, since its text would be read as running them."""
    found = commands(text) or ()
    sound = [not set(proofs).isdisjoint(each.proved) and not is_idle(invocation(each.words or ("",))) for each in found]
    return [each for at, each in enumerate(found) if each.words and all(sound[at : at + each.inner + 1])]


def as_text(command: Command) -> str:
    variables = [f"{name}={shlex.quote(spelled(value))}" for name, value in command.env.items()]
    return " ".join([*variables, *(shlex.quote(spelled(word)) for word in command.words)])
