"""The newest episodes, for work that must not take longer as the history grows."""

from collections.abc import Collection, Iterator

from sqlalchemy import select

from anneal.store.database import Transaction, chunks
from anneal.store.tables import episodes


def newest_and(tx: Transaction, count: int, ids: Collection[str]) -> list[int]:
    """The row numbers, in order, of the `count` newest episodes and of those named."""
    query = select(episodes.c.seq).where(episodes.c.process == tx.process)
    newest = tx.db.scalars(query.order_by(episodes.c.seq.desc()).limit(count)).all()
    named = [seq for part in chunks(ids) for seq in tx.db.scalars(query.where(episodes.c.id.in_(part)))]
    return sorted({*newest, *named})


def bodies(tx: Transaction, seqs: Collection[int]) -> Iterator[str]:
    for part in chunks(seqs, 200):
        yield from tx.db.scalars(select(episodes.c.body).where(episodes.c.seq.in_(part)).order_by(episodes.c.seq)).all()
