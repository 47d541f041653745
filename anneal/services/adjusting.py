"""Changing the thresholds and lists of values of a stored patch."""

from collections.abc import Mapping
from dataclasses import replace

from anneal.model.adjustments import adjusted
from anneal.services.assessments import assess_and_store
from anneal.services.catalog import editable
from anneal.services.proposals import EDITED, Proposed, without_old_numbers
from anneal.services.unlocked import Transactions
from anneal.store import patches


def adjust(db: Transactions, key: str, typed: Mapping[str, str]) -> Proposed:
    """Propose the next version, with the text typed for each adjustable by its name."""
    with db.writing() as tx:
        version = editable(tx, key)
        if (changed := adjusted(version.patch, typed)).is_same_as(version.patch):
            return Proposed([], [version])
        origin = replace(version.provenance, alternatives=(), note=f"{EDITED} {version.version}")
        added = patches.add(tx, without_old_numbers(version.patch, changed), origin)
    return Proposed(assess_and_store(db, [added]), [])
