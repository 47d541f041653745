"""Events on their way to the workspace. The agent's thread only appends to a queue; it never waits for the disk."""

import logging
import os
import socket
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import RLock
from typing import Any

from anneal.model.bundle import FORMAT
from anneal.runtime.files import write_atomically
from anneal.runtime.recording.masker import Masker
from anneal.runtime.snapshot import as_json

MAX_QUEUED = 20_000
MAX_EVENT_BYTES = 4 * 2**20
SEGMENT_BYTES = 2**20
MAX_FOLDER_BYTES = 2**30
MEASURE_SECONDS = 10
HEARTBEAT_SECONDS = 30

log = logging.getLogger("anneal")


class Spool:
    """Writes events to a folder, in segments that appear whole or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.masker: Masker | None = None
        self.revision = 0
        self.reset()

    def reset(self) -> None:
        """Also called in a forked child, which must not send its parent's events or share its name."""
        self.name = f"{socket.gethostname()}-{os.getpid()}-{os.urandom(3).hex()}"
        self.dropped = 0
        self._queue: deque[Callable[[], dict[str, Any]]] = deque()
        self._writing = RLock()  # the garbage collector may close a spool in the middle of its own flush
        self._size, self._measured_at = 0, float(-MEASURE_SECONDS)
        self._reported: tuple[int, int, bool] | None = None
        self._reported_at = 0.0

    def put(self, make_event: Callable[[], dict[str, Any]]) -> None:
        if len(self._queue) < MAX_QUEUED:
            self._queue.append(make_event)
        else:
            self.dropped += 1

    def flush(self, closing: bool = False) -> None:
        with self._writing:
            lines, size = list[bytes](), 0
            for _ in range(len(self._queue)):
                if line := self._encoded(self._queue.popleft()):
                    lines.append(line)
                    size += len(line)
                if size >= SEGMENT_BYTES:
                    self._write(lines)
                    lines, size = [], 0
            self._write(lines)
            self._report(closing)

    def write_latest(self, event: dict[str, Any]) -> None:
        """Write a run's record now, in place of its earlier ones that wait. For a process that lasts one step."""
        earlier, dropped = list(self.folder.glob(f"*-{event['uid']}.jsonl")), self.dropped
        if line := self._encoded(lambda: event):
            self._write([line], event["uid"])
        for segment in earlier if self.dropped == dropped else ():
            segment.unlink(missing_ok=True)

    def _encoded(self, make_event: Callable[[], dict[str, Any]]) -> bytes | None:
        try:
            text = as_json(event := make_event())
            if self.masker and self.masker.may_concern(text):
                text = as_json(self.masker.masked(event))
            if len(text) <= MAX_EVENT_BYTES:
                return f"{text}\n".encode()
            log.warning("dropped an event of %d bytes", len(text))
        except Exception:  # a host's odd value must cost one event, not the thread
            log.exception("dropped an event")
        self.dropped += 1
        return None

    def _write(self, lines: list[bytes], name: str | None = None) -> None:
        if not lines:
            return
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if self._folder_size() > MAX_FOLDER_BYTES:
                raise OSError("nobody has collected the spool, and it is full")
            content = b"".join(lines)
            write_atomically(self.folder / f"{time.time_ns()}-{name or os.urandom(4).hex()}.jsonl", content)
            self._size += len(content)
        except OSError as error:
            if not self.dropped:
                log.warning("events are being dropped: %s", error)
            self.dropped += len(lines)

    def _folder_size(self) -> int:
        if time.monotonic() - self._measured_at >= MEASURE_SECONDS:
            self._size, self._measured_at = 0, time.monotonic()
            for path in self.folder.iterdir():
                with suppress(FileNotFoundError):  # collected just now
                    self._size += max(path.stat().st_size, 4096)
        return self._size

    def _report(self, closing: bool) -> None:
        """Overwrite the file that gives the workspace this interceptor's status."""
        state = self.revision, self.dropped, closing
        if state != self._reported or time.monotonic() - self._reported_at >= HEARTBEAT_SECONDS:
            status = {"type": "status", "name": self.name, "time": time.time(), "closed": closing}
            line = as_json(status | {"revision": self.revision, "dropped": self.dropped, "format": FORMAT})
            with suppress(OSError):
                self.folder.mkdir(parents=True, exist_ok=True)
                write_atomically(self.folder / f"status-{self.name}.jsonl", f"{line}\n".encode())
                self._reported, self._reported_at = state, time.monotonic()
