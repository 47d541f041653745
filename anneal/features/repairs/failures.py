"""Reading a failure, be it test output or prose: its error types, paths, lines and names."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

MAX_CHARACTERS = 6000
MAX_GIST = 500  # characters; embedding them is most of the time that a search takes
MAX_LINE = 400  # which also bounds the work of the expressions below

ERROR = re.compile(r"\b(?:[A-Z]\w*)?(?:Error|Exception|Warning)\b|\bStopIteration\b")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_FRAME = re.compile(r'(?<![\w./-])([\w./-]+\.py)\b(?:(?::|", line )(\d{1,7}))?')
_NAME = re.compile(r"\b(?:\w+_\w+|[A-Za-z][a-z]+[A-Z]\w*|\w+(?=\())|(?<=[.'`])[A-Za-z_]\w+|(?<=, in )\w+")
_VERDICT = re.compile(r"^(?:E  +\S|(?:FAILED|FAIL:|ERROR:?) |[\w.]*(?:Error|Exception)\b)")
# What every run of a test runner prints would make all failures look alike.
_CEREMONY = re.compile(
    r"\s*[-=_^~ ]{3,}$|(={3,}|_{3,}|-{3,}) .*[-=_]{3}$|.*\[ *\d+%\]$|Traceback \(most|Ran \d+ tests? in |\d+ failed\b"
    r"|(platform \w+ --|rootdir:|configfile:|cachedir:|plugins:|collected \d+) "
)
_VOLATILE = re.compile(r"0x[0-9a-f]+|(?<=line )\d+|(?<=\.py:)\d+|\d+(?:\.\d+)?m?s\b|(?<![\w.])/\S*/")


@dataclass(frozen=True)
class Failure:
    text: str
    errors: tuple[str, ...]
    frames: tuple[tuple[str, int], ...]
    """Paths as they were written, each with its line, or 0."""
    names: tuple[str, ...]
    verdicts: tuple[str, ...]
    """The lines in which a test runner says what went wrong."""

    @property
    def headline(self) -> str:
        first = next(iter(self.verdicts), None) or self.text.strip().partition("\n")[0]
        return first.removeprefix("E ").strip()[:200]

    @property
    def gist(self) -> str:
        """The text with its key lines first: the embedding model reads only the start, and test output ends in them."""
        return "\n".join([*self.verdicts[:4], self.text])[:MAX_GIST]

    @property
    def signature(self) -> frozenset[str]:
        """Equal for two runs that fail in the same way."""
        return frozenset(_VOLATILE.sub("", line) for line in self.verdicts or self.text.splitlines())


def failure_in(output: str) -> Failure:
    plain = _COLOUR.sub("", output).encode(errors="replace").decode().replace("\0", "")
    lines = (line[:MAX_LINE] for line in plain.splitlines())
    text = "\n".join(line for line in lines if not _CEREMONY.match(line))
    if len(text) > MAX_CHARACTERS:  # prose says it first, and a test runner last
        text = f"{text[: MAX_CHARACTERS // 2]}\n...\n{text[-MAX_CHARACTERS // 2 :]}"
    return Failure(
        text,
        errors=tuple(dict.fromkeys(ERROR.findall(text))),
        frames=tuple(dict.fromkeys((path, int(line or 0)) for path, line in _FRAME.findall(text))),
        names=tuple(dict.fromkeys(name for name in _NAME.findall(text) if name != "py")),
        verdicts=tuple(dict.fromkeys(line for line in text.splitlines() if _VERDICT.match(line))),
    )


def is_test(path: str) -> bool:
    file = PurePosixPath(path)
    named_so = file.stem.startswith("test_") or file.stem.endswith(("_test", ".test", ".spec"))
    return named_so or file.stem in ("conftest", "tests") or "tests" in file.parts[:-1]
