"""From shell text to the simple commands that it may run. Every branch is taken."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from anneal.conditions.values import MASKED
from anneal.features.coding.shell.grammar import MAX_DEPTH, Piece, ShellParser, Statement, TooLargeError, Word
from anneal.features.coding.shell.status import decisive, fails, leaves
from anneal.features.coding.shell.words import HOLE, HOME, MAX_TEXT, ROOT, START, fields, with_home
from anneal.features.coding.shell.wrappers import DETACHED, printed, program, script_of, wrapped

Proofs = tuple[int, ...]
"""Numbers that stand for pipelines of the line, or for the `LINE` itself."""
LINE = 0
MAX_COMMANDS = 10_000
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=")
_DECLARATIONS = ("export", "local", "declare", "readonly", "typeset")
_KNOWN = {"HOME": [HOME], "CLAUDE_PROJECT_DIR": [ROOT], "TMPDIR": ["/tmp"]}


class Command(NamedTuple):
    words: tuple[str, ...]
    outputs: tuple[str, ...]
    """The files that its output is redirected to."""
    folder: str
    """Where the `cd`s before it have led, from `START`."""
    inputs: tuple[str, ...] = ()
    stdin: str | None = None
    """What a here-document, a here-string or a pipe from `echo` gives it."""
    env: Mapping[str, str] = {}
    """The variables that the line sets for it."""
    inner: int = 0
    """How many of the commands that follow in the list are run by this one."""
    proved: Proofs = ()
    """The pipelines whose success proves its own."""
    after: Proofs = ()
    """The pipelines that have succeeded if it runs at all."""
    is_piped: bool = False
    """Whether another command's output is its input."""


@lru_cache(maxsize=1024)
def commands(text: str) -> tuple[Command, ...] | None:
    """A wrapped command is there once for each layer: as `sudo rm x` and as `rm x`. None if it is past the limits."""
    reader = _ShellReader()
    try:
        reader.script(MASKED.sub(HOLE, text), proved=(LINE,))  # in a record, a masked secret is no redirection
        reader.unused_functions()
    except (TooLargeError, RecursionError):
        return None
    return tuple(reader.found)


class _ShellReader:
    def __init__(self) -> None:
        self.found: list[Command] = []
        self.folders = [START]
        self.variables = dict(_KNOWN)
        self.exported: set[str] = set()
        self.options: set[str] = set()
        self.functions: dict[str, list[Statement]] = {}
        self.unused: list[list[Statement]] = []
        self.depth = self.steps = self.size = 0
        self.after: Proofs = ()
        self.is_piped = False
        self.may_have_left = False
        """An `exit` that may give 0 has been passed, so what follows may not have run."""

    def script(self, text: str, *, proved: Proofs, stops_at_errors: bool = False) -> str | None:
        self._spend(len(text))
        return self._sequence(ShellParser(text, self.depth).sequence(), proved, None, stops_at_errors)

    def unused_functions(self) -> None:
        """One that the line does not call may be called by a trap, a child or a later line."""
        while self.unused:
            self._sequence(self.unused.pop())

    def _spend(self, size: int = 0) -> None:
        self.steps, self.size = self.steps + 1, self.size + size
        if self.steps > MAX_COMMANDS * 5 or self.size > MAX_TEXT * 4 or size > MAX_TEXT or self.depth > MAX_DEPTH:
            raise TooLargeError

    @contextmanager
    def _deeper(self, *, apart: bool = False) -> Iterator[None]:
        """One level down. What is done `apart`, in another process, changes nothing here."""
        before = self.folders, self.variables, self.exported, self.options, self.may_have_left
        if apart:
            self.folders, self.variables = list(self.folders), dict(self.variables)
            self.exported, self.options = set(self.exported), set(self.options)
        self.depth += 1
        self._spend(len(self.variables) if apart else 0)
        yield
        self.depth -= 1
        if apart:
            self.folders, self.variables, self.exported, self.options, self.may_have_left = before

    def _sequence(
        self, statements: list[Statement], proved: Proofs = (), stdin: str | None = None, stops_at_errors: bool = False
    ) -> str | None:
        """Read the statements, and give what they print if that is known."""
        outputs: list[str | None] = []
        given, before, negated = stdin, ";", False
        needed, watched = decisive(statements)
        outer, chain, pipeline, was_piped = self.after, list[int](), self.steps, self.is_piped
        for at, statement in enumerate(statements):
            pipes, piped = statement.operator == "|", before == "|"
            if not piped:
                chain = [*chain[-MAX_DEPTH:], pipeline] if before == "&&" else []
                pipeline, negated = self.steps + 1, statement.negated
                is_optional = before == "||"
            counts = at in needed or (stops_at_errors and "errexit" in self.options and at in watched)
            proofs = (*proved * (counts and not self.may_have_left), *[pipeline] * (not is_optional))
            self.after, self.is_piped = (*outer, *chain) if before != "||" else outer, was_piped or piped
            with self._deeper(apart=piped or pipes or statement.operator == "&" or statement.kind == "subshell"):
                is_hidden = negated or (pipes and "pipefail" not in self.options)
                output = self._statement(statement, () if is_hidden else proofs, given)
            if leaves(statement) and not fails(statement, bare=before == "||"):
                self.may_have_left = True
            given, before = output if pipes else stdin, statement.operator
            outputs += [] if pipes else [output]
        self.after, self.is_piped = outer, was_piped
        return None if None in outputs else "".join(filter(None, outputs))

    def _statement(self, statement: Statement, proved: Proofs, stdin: str | None) -> str | None:
        outputs, inputs = list[str](), list[str]()
        for operator, word in statement.redirections:
            target = self._text(word)
            if operator in ("<<", "<<<"):
                stdin = target + "\n" * (operator == "<<<")
            elif operator == "<":
                inputs.append(target)
            elif ">" in operator and not (operator == ">&" and (target.isdigit() or target == "-")):
                outputs.append(target)
        command = Command(
            (), tuple(outputs), self.folders[-1], tuple(inputs), stdin, {}, 0, proved, self.after, self.is_piped
        )
        if statement.kind == "simple":
            return self._simple(statement.words, command)
        if outputs or inputs:
            self.found.append(command)
        values = [value for word in statement.words for value in fields(word, self._values)]
        if statement.kind == "function":
            self.functions[statement.name] = statement.body
            self.unused.append(statement.body)
        elif statement.kind == "for":
            for value in values[: 3 if all(map(str.isdigit, values)) else None] or [HOLE]:
                self.variables[statement.name] = [value]
                self._sequence(statement.body)
        else:
            if statement.kind == "branch" and stdin:
                self.variables["<"] = stdin.split()  # for the `read` of a `while` loop
            output = self._sequence(statement.body, proved * (statement.kind != "branch"), stdin)
            return output if statement.kind in ("group", "subshell") else None
        return None

    def _simple(self, given: list[Word], command: Command) -> str | None:
        words, assigned = list[str](), dict[str, list[str]]()
        for word in given:
            found = None if not word or word[0].quoted else _ASSIGNMENT.match(word[0].text)
            if not found or word[0].kind != "text" or (words and words[0] not in _DECLARATIONS):
                words += fields(word, self._values)
                continue
            before = self.variables.get(found[1], []) if found[2] else []
            if word[-1].kind == "array":
                value = before + self._values(word[-1])
            else:
                value = ["".join(before) + self._text([Piece("text", word[0].text[found.end() :], False), *word[1:]])]
            assigned[found[1]] = value
            if words:
                words.append(f"{found[1]}={' '.join(value)}")
        if not words or words[0] in _DECLARATIONS:
            self.variables |= assigned
            if words[:1] == ["export"] or "-x" in words:
                self.exported |= {word.partition("=")[0] for word in words[1:]}
        env = {name: " ".join(self.variables.get(name, [HOLE])) for name in self.exported}
        env |= {name: " ".join(value) for name, value in assigned.items()}
        return self._run(command._replace(words=tuple(words), env=env))

    def _run(self, command: Command) -> str | None:
        """Note a command with all that it runs in turn."""
        words, at = command.words, len(self.found)
        self._spend(sum(map(len, words)) + len(words) + len(command.env))
        if at > MAX_COMMANDS:
            raise TooLargeError
        if words or command.outputs:
            self.found.append(command)
        if not words:
            return ""
        name = program(words[0])
        if (body := self.functions.pop(words[0], None)) is not None:  # taken out, so that recursion ends
            self.unused = [other for other in self.unused if other is not body]
            outer, self.variables["@"] = self.variables.get("@", [HOLE]), list(words[1:])
            output = self._sequence(body, command.proved, command.stdin)
            self.functions[words[0]], self.variables["@"] = body, outer
            self.found[at] = command._replace(proved=())
            return output
        if script := script_of(words, command.stdin):
            with self._deeper(apart=True):
                self.variables = _KNOWN | {"@": list(script[1])} | {key: [text] for key, text in command.env.items()}
                self.folders, self.exported, self.options = [command.folder], set(command.env), set()
                self._set(words[1:])
                self.script(script[0], proved=command.proved, stops_at_errors=True)
        for inner, folder in wrapped(words, command.stdin):
            proved = command.proved * (name not in DETACHED)
            with self._deeper(apart=name not in ("eval", "builtin", "command", "time")):
                self.folders[-1] = posixpath.join(command.folder, folder) if folder else command.folder
                if isinstance(inner, str):
                    self.script(inner, proved=proved)
                    continue
                env = dict(command.env)
                while inner and (found := _ASSIGNMENT.match(inner[0])):
                    env[found[1]], inner = inner[0][found.end() :], inner[1:]
                self._run(
                    command._replace(words=tuple(inner), outputs=(), folder=self.folders[-1], env=env, proved=proved)
                )
        self.found[at] = command._replace(inner=len(self.found) - at - 1)
        self._builtin(words)
        output = printed(words, command.stdin, command.folder)
        return "" if command.outputs and "/dev/null" not in command.outputs else output

    def _builtin(self, words: Sequence[str]) -> None:
        operands = [word for word in words[1:] if word == "-" or not word.startswith("-")]
        here = self.folders[-1]
        if words[0] in ("cd", "pushd"):
            target = operands[0] if operands else HOME
            target = self.variables.get("OLDPWD", [HOLE])[0] if target == "-" else target
            target = f"/{target}" if target.startswith(HOLE) else target
            self.folders[-1:] = [here] * (words[0] == "pushd") + [posixpath.join(here, target)]
            self.variables["OLDPWD"] = [here]
        elif words[0] == "popd" and len(self.folders) > 1:
            self.folders.pop()
        elif words[0] == "set":
            self._set(words[1:])
        elif words[0] == "unset":
            self.variables |= {name: [""] for name in operands}
            self.exported -= set(operands)
        elif words[0] == "read":
            self.variables |= {name: self.variables.get("<") or [HOLE] for name in operands}

    def _set(self, words: Sequence[str]) -> None:
        for word, following in zip(words, [*words[1:], ""], strict=False):
            if re.fullmatch("[-+][a-z]+", word):
                named = {"errexit" if "e" in word else "", following if word.endswith("o") else ""}
                self.options = self.options | named if word[0] == "-" else self.options - named

    def _text(self, word: Word) -> str:
        text = "".join(
            piece.text if piece.kind == "text" else " ".join(self._values(piece)) for piece in with_home(word)
        )
        self._spend(len(text))
        return text

    def _values(self, piece: Piece) -> list[str]:
        if piece.kind == "array":
            return [value for word in piece.inside[0].words for value in fields(word, self._values)]
        if piece.kind == "variable":
            values = self._variable(piece.text, self._text(piece.inside[0].words[0]) if piece.inside else "")
            self._spend(sum(map(len, values)))
            return values
        with self._deeper(apart=True):
            output = self._sequence(piece.inside)
        return [output.rstrip("\n") if piece.kind == "run" and output is not None else HOLE]

    def _variable(self, name: str, rest: str) -> list[str]:
        """The value of `${name}`, where `rest` is what follows the name."""
        values = [self.folders[-1]] if name == "PWD" else self.variables.get("@" if name == "*" else name)
        if name.isdecimal() and name != "0" and "@" in self.variables:
            values = self.variables["@"][int(name) - 1 : int(name)] or [""]
        if rest.startswith((":-", ":=", "-", "=")):
            return values if values and any(values) else [rest.removeprefix(":")[1:]]
        if values is None:
            return [HOLE]
        if rest[:1] in ("%", "#") and values and len(value := values[0]) < 500:
            pattern, cuts = rest.lstrip(rest[0]), range(len(value) + 1)
            splits = [(value[:cut], value[cut:]) if rest[0] == "#" else (value[cut:], value[:cut]) for cut in cuts]
            kept = sorted((left for gone, left in splits if fnmatchcase(gone, pattern)), key=len) or [value]
            return [kept[0 if rest[1:2] == rest[0] else -1]]
        return values if rest in ("", "[@]", "[*]") or rest.startswith((":?", "?")) else [HOLE]
