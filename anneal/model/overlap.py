"""What a conversation's history holds beyond the messages that are on record.

The two are never quite alike. A history may be trimmed, lacks the look-ups that an adapter made, and has its own
order and spelling of calls, so calls are compared by their tool alone.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from anneal.model.trajectory import text_of

MOST_KNOWN, MOST_HEARD = 200, 1000  # of the latest items, which bounds the comparison's cost
ChatMessage = dict[str, Any]


class _Item(NamedTuple):
    key: tuple[str, str]
    messages: list[ChatMessage]


def beyond(history: Sequence[ChatMessage], known: Sequence[ChatMessage]) -> list[ChatMessage]:
    """The end of `history` that `known` lacks. If they have nothing in common, that is all of it."""
    items, keys = list(_items(history)), [item.key for item in _items(known)]
    pairs = _pairs(keys, [item.key for item in items])
    if not pairs:
        return list(history)
    # Within the last turn that both have, calls may stand in any order.
    known_from, start = next(((i + 1, j + 1) for i, j in reversed(pairs) if keys[i][0] == "user"), (0, 0))
    start = max(start, len(items) - MOST_HEARD)
    paired = dict(pairs)
    spare = Counter(keys[i] for i in range(known_from, len(keys)) if i not in paired)
    found, matched = list[ChatMessage](), set(paired.values())
    for at, (key, messages) in enumerate(items[start:], start):
        if at in matched:
            continue
        if key[0] == "user" and at > pairs[-1][1]:
            spare.clear()
        if spare[key] > 0:
            spare[key] -= 1
        elif at > pairs[-1][1] or key[0] == "tool":
            found += messages
    return found


def _pairs(known: Sequence[object], heard: Sequence[object]) -> list[tuple[int, int]]:
    """The places of the items that are the same on both sides, in order."""
    alike = next((at for at, (a, b) in enumerate(zip(known, heard, strict=False)) if a != b), None)
    alike = min(len(known), len(heard)) if alike is None else alike
    if alike < MOST_KNOWN:  # a trimmed history may begin with the same few words by chance
        alike = 0
    a, b = max(alike, len(known) - MOST_KNOWN), max(alike, len(heard) - MOST_HEARD)
    blocks = SequenceMatcher(None, known[a:], heard[b:], autojunk=False).get_matching_blocks()
    return [(at, at) for at in range(alike)] + [(a + i + n, b + j + n) for i, j, size in blocks for n in range(size)]


def _items(messages: Iterable[ChatMessage]) -> Iterator[_Item]:
    """Each text, and each call with its result. A call that has none comes before the next text."""
    unanswered: dict[str | None, ChatMessage] = {}

    def given_up() -> Iterator[_Item]:
        for call in unanswered.values():
            yield _Item(("open", call["function"]["name"]), [{"role": "assistant", "tool_calls": [call]}])
        unanswered.clear()

    messages = list(messages)
    answered = {message.get("tool_call_id") for message in messages if message["role"] == "tool"}
    asked: dict[str | None, ChatMessage] = {}
    for message in messages:
        if message["role"] == "tool" and (call := asked.pop(message.get("tool_call_id"), None)):
            yield _Item(("tool", call["function"]["name"]), [{"role": "assistant", "tool_calls": [call]}, message])
        elif calls := message.get("tool_calls"):
            for call in calls:
                (asked if call.get("id") in answered else unanswered)[call.get("id")] = call
        elif message["role"] in ("user", "assistant"):
            yield from given_up()
            yield _Item((message["role"], text_of(message.get("content")).strip()), [message])
    yield from given_up()
