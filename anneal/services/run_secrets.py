"""Masking what is said about a stored run by someone who did not mask it: a reviewer, or an older or foreign sender."""

from typing import Any

from anneal.conditions.values import MASKED
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import episodes, runs
from anneal.store.database import encode


def hidden(tx: WorkspaceTransaction, run_id: str, said: dict[str, Any]) -> dict[str, Any]:
    """`said` with each word masked that is a secret of the latest run with this id. Only their hashes are known."""
    run = runs.latest_by_id(tx, [run_id]).get(run_id)
    if not (run and episodes.known(tx, [run.episode])):
        return said
    tokens = set(MASKED.findall(run.decisions + encode(episodes.get(tx, run.episode))))

    def hide(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: hide(part) for key, part in value.items()}
        if isinstance(value, list):
            return [hide(part) for part in value]
        return tx.masker.hiding(value, tokens) if isinstance(value, str) else value

    return {name: hide(value) for name, value in said.items()} if tokens else said
