"""One page of a long list, without reading the rest."""

from collections.abc import Collection

from sqlalchemy import select

from anneal.model.versions import PatchStatus
from anneal.store.database import Transaction, encode
from anneal.store.tables import patches, standings


def patch_keys(
    tx: Transaction,
    statuses: Collection[PatchStatus],
    *,
    containing: str = "",
    newest_first: bool,
    limit: int,
    skip: int,
) -> list[str]:
    """Each is an `id@version`."""
    query = select(patches.c.id, patches.c.version).join(standings)
    query = query.where(patches.c.process == tx.process, standings.c.status.in_(statuses))
    if containing:
        query = query.where(patches.c.body.icontains(encode(containing)[1:-1], autoescape=True))
    query = query.order_by(patches.c.seq.desc() if newest_first else patches.c.seq)
    return [f"{row.id}@{row.version}" for row in tx.db.execute(query.limit(limit).offset(skip))]
