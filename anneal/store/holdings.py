"""Which rows hold a text. Every text column is searched, unless it is listed here as holding nobody's words."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, Text, null, select

from anneal.store.tables import metadata, patches

Test = Callable[[str], bool | None]
"""Of a column's text: True for a match, False for a near one, and None for neither."""


class TextColumns(NamedTuple):
    """A table's text columns, each as names with spaces between."""

    erased: str = ""
    """`forget` takes a text out of these."""
    kept: str = ""
    """It reports a text in these: what never changes, and the names of patches, processes and staff."""
    generated: str = ""
    """Times, hashes, keys and words from a fixed list."""


COLUMNS = {
    "processes": TextColumns(kept="name"),
    "episodes": TextColumns("id task body", generated="process digest outcome stored_at"),
    "corrections": TextColumns("body verdict", "author", "process id stored_at"),
    "graphs": TextColumns(kept="author body", generated="process stored_at"),
    "patches": TextColumns("provenance", "id author body", "process stored_at"),
    "standings": TextColumns("assessment", generated="status changed_at displaced"),
    "evaluations": TextColumns("body", generated="stored_at"),
    "marks": TextColumns("episode", "patch author", "process step stored_at"),
    "audit": TextColumns(kept="actor subject detail", generated="process at action hash"),
    "keys": TextColumns(generated="name value"),
    "runs": TextColumns("id uid episode metrics decisions legs", generated="process stored_at outcome"),
    "encounters": TextColumns(kept="patch", generated="process"),
    "early_outcomes": TextColumns("id body", generated="process stored_at"),
    "interceptors": TextColumns("name", generated="process"),
    "alerts": TextColumns("key body", generated="process kind stored_at delivered_at"),
    "approvals": TextColumns(
        "run run_uid body answer_reason", "patch answered_by", "process id stored_at folder use_key"
    ),
    "tokens": TextColumns(kept="name", generated="hash role stored_at revoked_at"),
    "experiences": TextColumns("pitfalls doubt", generated="process id stored_at shape"),
    "fixes": TextColumns("body", generated="process id stored_at entry"),
}
_NAMING = ("id", "version", "episode", "run", "run_uid")
ROWS_AT_ONCE = 200


class Holding(NamedTuple):
    table: str
    process: str | None
    """None for what belongs to the whole workspace."""
    key: dict[str, Any]
    names: dict[str, Any]
    """Those of its columns by which it, or its episode, is known."""
    columns: frozenset[str]
    """Those that match. There is none in a near match."""

    @property
    def erasable(self) -> frozenset[str]:
        return self.columns.intersection(COLUMNS.get(self.table, TextColumns()).erased.split())


def holding(db: Connection, test: Test, tables: Collection[str] = metadata.tables) -> Iterator[Holding]:
    """The rows of every process that match, or nearly do."""
    for name in tables:
        yield from _holding(db, metadata.tables[name], test)


def as_of_now(db: Connection, earlier: Holding, test: Test) -> Holding | None:
    """SQLite gives a deleted row's number to the next, so a row that was found on a snapshot is tested again."""
    return next(iter(list(_holding(db, metadata.tables[earlier.table], test, earlier.key))), None)


def _holding(db: Connection, table: Table, test: Test, key: dict[str, Any] | None = None) -> Iterator[Holding]:
    generated = COLUMNS.get(table.name, TextColumns()).generated.split()
    if not (searched := [c.name for c in table.c if isinstance(c.type, Text) and c.name not in generated]):
        return
    is_of_patch = any(each.references(patches) for each in table.foreign_keys)
    owner = patches.c.process if is_of_patch else table.c.get("process", null())
    query = select(table, owner.label("owner")).select_from(table.join(patches) if is_of_patch else table)
    query = query.where(*(table.c[name] == value for name, value in (key or {}).items()))
    for row in db.execute(query.execution_options(yield_per=ROWS_AT_ONCE)).mappings():
        found = {name: verdict for name in searched if row[name] and (verdict := test(row[name])) is not None}
        if found:
            own_key = {column.name: row[column.name] for column in table.primary_key}
            names = {name: row[name] for name in _NAMING if name in row}
            yield Holding(table.name, row["owner"], own_key, names, frozenset(filter(found.get, found)))
