"""An experience as a `hint` patch: the only form in which it reaches an agent."""

from collections.abc import Sequence

from anneal.features.repairs.failures import failure_in
from anneal.features.repairs.fixes import Fix
from anneal.features.repairs.patterns import Pattern
from anneal.model.patch import Patch

MAX_DIFF = 1500  # characters, as is the next
MAX_PATTERN = 600
SHOWN = 2  # patterns, and pitfalls


def hint_for(id: str, fixes: Sequence[Fix], patterns: Sequence[Pattern], pitfalls: Sequence[str]) -> Patch:
    """The hint fires only when retrieval names it in `context.repair`, so it stays out of other prompts."""
    example = fixes[-1]
    headline = failure_in(example.problem).headline
    lines = [f"A similar failure was repaired before: {headline}"]
    if example.steps:
        lines.append("Steps: " + "; ".join(f"{intent} ({what})" for intent, what in example.steps))
    lines += ["The change:", _cut(example.diff, MAX_DIFF)]
    for shown in (pattern.to_data() for pattern in patterns[:SHOWN]):
        where = f"\nwhere {'; '.join(shown['preconditions'])}" if shown["preconditions"] else ""
        lines.append(_cut(f"In general:\n{shown['before']}\nbecomes\n{shown['after']}{where}", MAX_PATTERN))
    lines += [f"This did not work: {_cut(pitfall, MAX_PATTERN)}" for pitfall in pitfalls[-SHOWN:]]
    return Patch.of(
        {
            "id": id,
            "description": f"A past repair: {headline}",
            "scope": {"tool": "Bash"},
            "when": f'has(context.repair) and context.repair == "{id}"',
            "if_unknown": "skip",
            "do": {"hint": "\n".join(lines)},
        }
    )


def _cut(text: str, length: int) -> str:
    return text.rstrip() if len(text) <= length else f"{text[:length]}\n[cut short]"
