"""Letting a model order the candidates. It can neither add one nor change one."""

from collections.abc import Sequence

from anneal.features.repairs.candidates import RepairCandidate
from anneal.features.repairs.failures import Failure
from anneal.runtime.llm import JunkError, Model

SHOWN = 10
_TASK = "Here are a failure and numbered candidate repairs. List the numbers, from the likeliest repair to the least."
_SCHEMA = {
    "type": "object",
    "properties": {"order": {"type": "array", "items": {"type": "integer"}}},
    "required": ["order"],
    "additionalProperties": False,
}


def reranked(model: Model, failure: Failure, candidates: Sequence[RepairCandidate]) -> list[RepairCandidate]:
    listing = "\n".join(f"Candidate {number}:\n{candidate.diff}" for number, candidate in enumerate(candidates))
    messages = [{"role": "system", "content": _TASK}, {"role": "user", "content": f"{failure.text}\n\n{listing}"}]
    if not isinstance(order := model(messages, _SCHEMA).get("order"), list):
        raise JunkError("its answer holds no order")
    chosen = [number for number in order if type(number) is int and 0 <= number < len(candidates)]
    return [candidates[number] for number in dict.fromkeys([*chosen, *range(len(candidates))])]
