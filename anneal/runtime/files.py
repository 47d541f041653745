"""Reading users' files, and writing our own so that a crash leaves the old one or the new one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from anneal.errors import InputError

MAX_BYTES = 256 * 2**20


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn the ways in which reading a file fails into `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}", place=str(path)) from None
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text", place=str(path), hint="save it as UTF-8") from None


def read_text(path: str | os.PathLike[str]) -> str:
    with reading(path):
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"a file of this kind may have {MAX_BYTES >> 20} MB", place=str(path))
        return Path(path).read_text(encoding="utf-8-sig")


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended well."""
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        error.filename = str(path)  # the draft's name would mean nothing to a user
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
