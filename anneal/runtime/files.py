"""Reading users' files, and writing our own so that a crash leaves the old one or the new one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from anneal.errors import InputError

MAX_BYTES = 256 * 2**20


def example(name: str | os.PathLike[str]) -> Path:
    """Where a path under a clone's `examples/`, `graph_schemas/` or `patches/` is, in a clone or a wheel."""
    package, path = Path(__file__).parents[1], Path(name)
    if not (installed := package / "examples").is_dir():
        return package.parent / path
    return package / path if path.parts[0] == "examples" else installed / path


def _example_hint(path: Path) -> str | None:
    """The manual's commands name their files as they lie in a clone."""
    is_example = path.parts[:1] in {("examples",), ("graph_schemas",), ("patches",)} and example(path).is_file()
    return f"ANNEAL's example of that name is {example(path)}" if is_example else None


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn the ways in which reading a file fails into `InputError`."""
    try:
        yield
    except OSError as error:
        hint = _example_hint(Path(path)) if isinstance(error, FileNotFoundError) else None
        raise InputError(f"cannot read it: {error.strerror or error}", place=str(path), hint=hint) from None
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
