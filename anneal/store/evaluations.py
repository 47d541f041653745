"""The evaluations of patch versions. Rows are only ever added, and the latest counts."""

import json
from typing import Any

from sqlalchemy import select

from anneal.model.versions import Version
from anneal.store import audit
from anneal.store.database import Transaction, encode, now
from anneal.store.tables import evaluations


def add(tx: Transaction, version: Version, body: dict[str, Any], verdict: str) -> None:
    """Each is logged, so that a reviewer can see one being repeated until it came out well."""
    tx.db.execute(evaluations.insert().values(patch=version.seq, stored_at=now(), body=encode(body)))
    audit.record(tx, "evaluation", version.key, reason=verdict)


def latest(tx: Transaction, version: Version) -> dict[str, Any] | None:
    query = select(evaluations.c.body).where(evaluations.c.patch == version.seq).order_by(evaluations.c.seq.desc())
    body: dict[str, Any] | None = json.loads(tx.db.scalar(query.limit(1)) or "null")
    return body
