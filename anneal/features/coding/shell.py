"""Reading shell text into the simple commands that it would run. Nothing is expanded, and nothing is executed."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

MAX_DEPTH = 30

_REDIRECTION = re.compile(r"\d*(&>>?|>>|>\||>&|<&|<<<|<<-?|<>|>|<)(?!\()")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_PLAIN = re.compile(r"""[^\s;&|()<>'"\\$`]+""")
_KEYWORDS = {"!", "{", "}", "if", "then", "elif", "else", "while", "until", "do"}
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
_RUN_OPTIONS = "--with --python -p --project --directory --group --extra --package --env-file -n --name"
# Programs that run the rest of their line, each with those of its options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "nice": "-n",
    "timeout": "-s -k --signal --kill-after",
    "time": "-f -o",
    "xargs": "-I -n -P -L -d -E -s -a",
    "exec": "-a",
    "stdbuf": "-i -o -e",
    "watch": "-n",
    "npx": "-p --package",
    "uvx": "--from --with --python",
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "bunx"), ""),
    **{f"{tool} run": _RUN_OPTIONS for tool in ("uv", "poetry", "pipenv", "pdm", "hatch", "conda", "pipx")},
    **{f"{tool} exec": "" for tool in ("bundle", "pnpm", "npm", "yarn")},
}


class Command(NamedTuple):
    words: tuple[str, ...]
    outputs: tuple[str, ...]
    """The files that its output is redirected to."""
    folder: str
    """Where the `cd`s before it have led."""


class _TooDeepError(Exception):
    pass


@lru_cache(maxsize=1024)
def commands(text: str) -> tuple[Command, ...] | None:
    """A wrapped command is there once for each layer: as `sudo rm x` and as `rm x`. None if it nests too deep."""
    found: list[Command] = []
    try:
        _Reader(text, found).script("", 0)
    except _TooDeepError:
        return None
    return tuple(found)


def program(word: str) -> str:
    return word.rpartition("/")[2].removesuffix(".exe")


def unversioned(name: str) -> str:
    return found[1] if (found := re.fullmatch(r"(python|pip|pypy)[\d.]+", name)) else name


class _Reader:
    """A lenient shell parser: a quote or a bracket that is left open runs to the end of the text."""

    def __init__(self, text: str, found: list[Command]) -> None:
        self.text, self.at, self.found = text, 0, found

    def script(self, folder: str, depth: int, *, bracketed: bool = False) -> None:
        if depth > MAX_DEPTH:
            raise _TooDeepError
        words: list[str] = []
        outputs: list[str] = []
        documents: list[tuple[str, bool, list[str]]] = []
        while True:
            letter = self.text[self.at : self.at + 1]
            if self.text.startswith("\\\n", self.at):
                self.at += 2
            elif letter.isspace() and letter != "\n":
                self.at += 1
            elif letter == "#":
                self._until("\n")
                self.at -= 1  # the line's end still ends the command
            elif redirection := _REDIRECTION.match(self.text, self.at):
                self._redirect(redirection, words, outputs, documents, folder, depth)
            elif letter in ";&|()\n":  # the end of the text too
                self.at += 1
                folder = self._record(words, outputs, folder, depth)
                words, outputs = [], []
                if letter == "(":
                    self.script(folder, depth + 1, bracketed=True)
                elif letter == "\n":
                    while documents:
                        self._document(*documents.pop(0), folder, depth)
                elif not letter or (letter == ")" and bracketed):
                    return
            else:
                words.append(self._word(folder, depth))

    def _redirect(
        self,
        redirection: re.Match[str],
        words: list[str],
        outputs: list[str],
        documents: list[tuple[str, bool, list[str]]],
        folder: str,
        depth: int,
    ) -> None:
        operator, self.at = redirection[1], redirection.end()
        while self.text.startswith((" ", "\t"), self.at):
            self.at += 1
        start, target = self.at, self._word(folder, depth)
        if operator in ("<<", "<<-"):
            documents.append((target, target == self.text[start : self.at], words))
        elif operator == "<<<" and _reads_a_script(words):
            _Reader(target, self.found).script(folder, depth + 1)
        elif ">" in operator and not (operator == ">&" and (target.isdigit() or target == "-")):
            outputs.append(target)

    def _document(self, end: str, expands: bool, words: list[str], folder: str, depth: int) -> None:
        """A here-document is data, unless a shell reads it."""
        lines = []
        while self.at < len(self.text) and (line := self._until("\n")).strip() != end:
            lines.append(line)
        body = _Reader("\n".join(lines), self.found)
        if _reads_a_script(words):
            body.script(folder, depth + 1)
        elif expands:
            body._quoted(None, folder, depth)

    def _until(self, end: str) -> str:
        start, stop = self.at, self.text.find(end, self.at)
        self.at = (len(self.text) if stop < 0 else stop) + 1
        return self.text[start : self.at - 1]

    def _word(self, folder: str, depth: int) -> str:
        pieces = []
        while self.at < len(self.text):
            letter = self.text[self.at]
            if plain := _PLAIN.match(self.text, self.at):
                pieces.append(plain[0])
                self.at = plain.end()
            elif self.text.startswith(("'", "$'"), self.at):
                self._until("'")
                pieces.append(self._until("'"))
            elif letter == '"':
                self.at += 1
                pieces.append(self._quoted('"', folder, depth))
            elif letter in "\\$`" or self.text.startswith(("<(", ">("), self.at):
                pieces.append(self._special(folder, depth))
            else:
                break
        return "".join(pieces)

    def _quoted(self, end: str | None, folder: str, depth: int) -> str:
        pieces = []
        while self.at < len(self.text) and (letter := self.text[self.at]) != end:
            if letter in "$`" or self.text.startswith(('\\"', "\\\\", "\\$", "\\`", "\\\n"), self.at):
                pieces.append(self._special(folder, depth))
            else:
                pieces.append(letter)
                self.at += 1
        self.at += 1
        return "".join(pieces)

    def _special(self, folder: str, depth: int) -> str:
        """An escape, or a substitution, whose commands are run too and whose value is unknown."""
        letter, following = self.text[self.at], self.text[self.at + 1 : self.at + 2]
        self.at += 1
        if letter == "\\":
            self.at += 1
            return following.strip("\n")
        if letter == "`":
            _Reader(self._until("`"), self.found).script(folder, depth + 1)
        elif following == "(":
            self.at += 1
            self.script(folder, depth + 1, bracketed=True)
        return "$"

    def _record(self, words: list[str], outputs: list[str], folder: str, depth: int) -> str:
        """Note a command with all that it wraps, and give the folder that the next one runs in."""
        if depth > MAX_DEPTH:
            raise _TooDeepError
        start = next((at for at, w in enumerate(words) if w not in _KEYWORDS and not _ASSIGNMENT.match(w)), len(words))
        if (words := words[start:]) or outputs:
            self.found.append(Command(tuple(words), tuple(outputs), folder))
        if not words:
            return folder
        for inner in _wrapped(words):
            if isinstance(inner, str):
                _Reader(inner, self.found).script(folder, depth + 1)
            else:
                self._record(inner, [], folder, depth + 1)
        return posixpath.join(folder, words[-1]) if len(words) > 1 and words[0] in ("cd", "pushd") else folder


def _reads_a_script(words: list[str]) -> bool:
    plain = [program(word) for word in words if not word.startswith("-") and word not in _WRAPPERS]
    return len(plain) == 1 and plain[0] in _SHELLS


def _wrapped(words: list[str]) -> Iterator[list[str] | str]:
    """The commands that this one runs in turn, as words or as shell text."""
    name, rest = unversioned(program(words[0])), words[1:]
    if rest and f"{name} {rest[0]}" in _WRAPPERS:
        name, rest = f"{name} {rest[0]}", rest[1:]
    if name == "eval":
        yield " ".join(rest)
    elif name in _SHELLS or name == "su":
        flags = [at for at, word in enumerate(rest) if re.fullmatch("-[a-z]+", word) and "c" in word]
        if flags:
            yield from _after_options(rest[flags[0] + 1 :], "-o")[:1]
    elif name in ("python", "pypy", "py"):
        options = rest[: len(rest) - len(_after_options(rest, "-W -X -c"))]
        for at, word in enumerate(options):
            if module := re.fullmatch(r"-[BEIOPSsuq]*m(.*)", word):
                yield [*filter(None, [module[1]]), *rest[at + 1 :]]
                break
    elif name == "find":
        starts = [at for at, word in enumerate(rest) if word in ("-exec", "-execdir", "-ok")]
        yield from (rest[start + 1 : end] for start, end in zip(starts, [*starts[1:], None], strict=False))
    elif name in _WRAPPERS and not (name == "command" and rest[:1] in (["-v"], ["-V"])):
        yield _after_options(rest, _WRAPPERS[name])[name == "timeout" :]


def _after_options(words: list[str], valued: str) -> list[str]:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in valued.split() else 1
    return words[at:]
