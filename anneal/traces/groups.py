"""Grouping, for formats that scatter an episode over a file or several: spans, transcripts, rows of events."""

import pickle
import sqlite3
from collections.abc import Iterator
from typing import Any

from anneal.errors import InputError
from anneal.traces.records import MAX_RECORD, Record, too_large


class Groups:
    """Groups parts by key in a temporary database, which goes to disk only once it outgrows SQLite's cache."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE parts (key BLOB, place BLOB, part BLOB)")
        self._db.execute("CREATE INDEX by_key ON parts (key)")

    def add(self, key: str, place: str, part: Any) -> None:
        row = key.encode(errors="surrogatepass"), pickle.dumps(place), pickle.dumps(part)
        try:
            self._db.execute("INSERT INTO parts VALUES (?, ?, ?)", row)
        except sqlite3.OperationalError as error:
            raise InputError(f"cannot use temporary space: {error}", hint="set TMPDIR to a disk with room") from None

    def groups(self) -> Iterator[Record]:
        """The list of parts under each key, at the place of the first, in the order that the keys came."""
        keys = "SELECT key, place, min(rowid) AS first, sum(length(part)) FROM parts GROUP BY key ORDER BY first"
        for key, packed, _, size in self._db.execute(keys):
            place = pickle.loads(packed)
            if size > MAX_RECORD:
                yield Record(place, too_large("an episode", place))
            else:
                parts = self._db.execute("SELECT part FROM parts WHERE key = ? ORDER BY rowid", [key])
                yield Record(place, [pickle.loads(part) for (part,) in parts])

    def close(self) -> None:
        self._db.close()
