"""Files, folders, gzip and standard input, as streams of bytes."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from anneal.errors import InputError
from anneal.runtime.files import reading

STDIN = Path("-")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj")
TABLE_SUFFIXES = (".csv", ".tsv")
SUFFIXES = (*JSON_SUFFIXES, *TABLE_SUFFIXES, ".xes")
_GZIP = b"\x1f\x8b"
_BUFFER = 2**16
_COMPANION = re.compile(
    r"/[0-9a-f-]{36}/((tool-results|workflows|remote-agents)/|subagents/(?!(.*/)?agent-[^/]*\.jsonl))"
)
"""What Claude Code keeps beside a session's transcripts, such as long results in any shape."""


def name_of(path: Path) -> str:
    return "<stdin>" if path == STDIN else str(path)


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def files_in(paths: Iterable[Path]) -> Iterator[Path]:
    """A folder stands for the files below it that have a known suffix and are neither hidden nor companions."""
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        visible = (p for p in path.rglob("*") if not any(part.startswith(".") for part in p.relative_to(path).parts))
        visible = (p for p in visible if not _COMPANION.search(p.absolute().as_posix()))
        if not (found := sorted(file for file in visible if suffix_of(file) in SUFFIXES and file.is_file())):
            hint = f"looked for {', '.join(SUFFIXES)}, also as .gz"
            raise InputError("the folder holds nothing to read", place=str(path), hint=hint)
        yield from found


class _Metered(io.RawIOBase):
    def __init__(self, file: Any, on_read: Callable[[int], None]) -> None:
        self.file, self.on_read = file, on_read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self.file.readinto(buffer)
        self.on_read(count)
        return count


@contextmanager
def opened(path: Path, on_read: Callable[[int], None]) -> Iterator["io.BufferedReader[Any]"]:
    """Gzip is unpacked once, as a stream, so the readers' limits on a record also bound a decompression bomb."""
    with reading(name_of(path)), ExitStack() as stack:
        file = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
        stream = io.BufferedReader(_Metered(file, on_read), _BUFFER)
        if stream.peek().startswith(_GZIP):
            stream = io.BufferedReader(_Metered(gzip.GzipFile(fileobj=stream), lambda _: None), _BUFFER)
        try:
            yield stream
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError("the gzip data is damaged or cut short", place=name_of(path)) from None
