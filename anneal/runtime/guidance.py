"""Text for the prompt that lists the rules which can apply to the model's next step."""

from collections.abc import Iterable

from anneal.conditions.facts import Facts
from anneal.model.effects import EffectKind
from anneal.model.english import sentence
from anneal.runtime.rulebook import Rulebook

HEADING = "These rules are enforced on you, the agent:"
BYTES_PER_TOKEN = 3  # fewer than tokenizers manage on English or code, so that the budget holds


def guidance(book: Rulebook, unit: str, facts: Facts, tools: Iterable[str] | None, max_tokens: int) -> str:
    """With `args` and `reply` unknown in `facts`, a rule is left out only if the run's other facts make it false."""
    searches = [book.matcher.search("tool", tool) for tool in (book.matcher.by_tool if tools is None else tools)]
    hits = dict(hit for search in (*searches, *book.matcher.by_moment.values()) for hit in search(facts))
    hits |= dict.fromkeys(book.edits, True)
    lines, room = [], max_tokens * BYTES_PER_TOKEN - len(HEADING)
    for position in sorted(hits, key=lambda at: (hits[at] is True, book.rules[at].rank, at), reverse=True):
        rule = book.rules[position]
        if book.is_on(position, unit) and not any(each.explains(rule.id) for each in book.observers.values()):
            is_plain = rule.effect == EffectKind.HINT and hits[position] is True and not rule.tools
            line = f"- {rule.text if is_plain else sentence(rule)}"
            if line not in lines and (size := len(line.encode(errors="replace")) + 1) <= room:
                lines.append(line)
                room -= size
    return "\n".join([HEADING, *lines]) if lines else ""
