"""A conversation that spans requests. Each request's run is one leg, and the legs join into one record.

The join depends only on which legs there are, so their records may come twice, late or in any order.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from anneal.conditions.values import read_args, same
from anneal.model.events import RunEvent
from anneal.model.overlap import ChatMessage, beyond


@dataclass(frozen=True)
class Leg:
    started: float
    record: dict[str, Any]
    """A run's record, less the messages that it read, and with its decisions counted from there."""
    read: int = 0
    heard: list[ChatMessage] = field(default_factory=list)
    """What it read. Once it has been joined, only what no earlier leg holds."""

    @classmethod
    def of(cls, event: RunEvent) -> Self:
        record = event.model_dump(mode="json", exclude={"episode", "read"}, exclude_defaults=True)
        episode = event.episode.to_data()
        messages = [_with_own_ids(message, event.uid) if event.read else message for message in episode["messages"]]
        heard = messages[: event.read]
        told = [message for message in heard if message["role"] == "host"]
        record["episode"] = episode | {"messages": told + messages[event.read :]}
        record["decisions"] = [
            each | {"after": len(told) + max(each["after"] - event.read, 0)} for each in record.get("decisions", ())
        ]
        started = event.episode.time.timestamp() if event.episode.time else 0
        return cls(started, record, event.read, [message for message in heard if message["role"] != "host"])

    @property
    def uid(self) -> str:
        return str(self.record["uid"])

    @property
    def witnessed(self) -> list[ChatMessage]:
        messages: list[ChatMessage] = self.record["episode"]["messages"]
        return messages


def conversations_of(legs: Iterable[Leg]) -> list[list[Leg]]:
    """A leg that read messages goes on from the latest that started before it. Any other begins a conversation."""
    found: list[list[Leg]] = []
    for leg in sorted(legs, key=lambda leg: (leg.started, leg.read, leg.uid)):
        if not (leg.read and found):
            found.append([])
        found[-1].append(leg)
    return found


def settled(legs: Sequence[Leg], before: Mapping[str, Leg]) -> list[Leg]:
    """Take from each leg's `heard` what the earlier ones hold. `before` are the legs as they were settled last."""
    found, known, news = list[Leg](), list[ChatMessage](), list[ChatMessage]()
    for leg in legs:
        old = before[leg.uid] if leg.uid in before and before[leg.uid].read == leg.read else None
        heard = beyond(old.heard, news) if old else beyond(leg.heard, known)
        news += leg.witnessed[len(old.witnessed) :] if old else heard + leg.witnessed
        known += heard + leg.witnessed
        found.append(replace(leg, heard=heard))
    return found


def joined(legs: Sequence[Leg]) -> RunEvent:
    """The record that one run would have made of them all. It has the first leg's uid, start and arms."""
    records = [leg.record for leg in legs]
    messages, decisions, _ = _laid_out(legs)
    # Each leg follows the graph and the procedure through all that it read, so the last knows every deviation.
    episode = {key: value for key, value in records[0]["episode"].items() if key != "deviations"}
    episode |= {key: value for key, value in records[-1]["episode"].items() if key == "deviations"}
    episode |= {"masked": True} if any(record["episode"].get("masked") for record in records) else {}
    whole = records[0] | {
        **{name: min(sum(r.get(name, 0) for r in records), 2**31 - 1) for name in ("length", "judged", "errors")},
        "finished": records[-1].get("finished", False),
        "outcome": next((record["outcome"] for record in reversed(records) if record.get("outcome")), None),
        "metrics": dict([pair for record in records for pair in record.get("metrics", {}).items()][-100:]),
        "arms": {key: arm for record in reversed(records) for key, arm in record.get("arms", {}).items()},
        "deviations": records[-1].get("deviations", []),
        "decisions": decisions,
        "episode": episode | {"messages": messages},
    }
    return RunEvent.model_validate(whole)


def only_heard(legs: Sequence[Leg]) -> list[range]:
    """The places of the joined messages that some leg read and none witnessed."""
    return _laid_out(legs)[2]


def _laid_out(legs: Sequence[Leg]) -> tuple[list[ChatMessage], list[dict[str, Any]], list[range]]:
    messages, decisions = list[ChatMessage](), list[dict[str, Any]]()
    heard = list[range]()
    context = dict(legs[0].record["episode"].get("context", {}))
    for leg, following in zip(legs, [*legs[1:], None], strict=True):
        heard += [range(len(messages), len(messages) + len(leg.heard))] if leg.heard else []
        messages += leg.heard
        if change := _change(context, given := leg.record["episode"].get("context", {})):
            messages.append(change)
        context, places = dict(given), []
        for message in leg.witnessed:
            places.append(len(messages))
            messages += _without_made(message, following) if following else [message]
            if message["role"] == "host":
                context |= message.get("context") or {}
                context = {key: value for key, value in context.items() if key not in (message.get("unset") or ())}
        places.append(len(messages))
        made = leg.record["decisions"]
        decisions += [each | {"after": places[min(each["after"], len(places) - 1)]} for each in made]
    return messages, decisions, heard


def _with_own_ids(message: ChatMessage, uid: str) -> ChatMessage:
    """Every run numbers its calls from the same start."""
    if message.get("tool_call_id"):
        return message | {"tool_call_id": f"{message['tool_call_id']}-{uid[:8]}"}
    calls = [call | {"id": call.get("id") and f"{call['id']}-{uid[:8]}"} for call in message.get("tool_calls") or ()]
    return message | {"tool_calls": calls} if calls else message


def _change(old: Mapping[str, Any], new: Mapping[str, Any]) -> ChatMessage | None:
    changed = {key: value for key, value in new.items() if key not in old or not same(old[key], value)}
    unset = [key for key in old if key not in new]
    return {"role": "host", "context": changed, "unset": unset} if changed or unset else None


def _without_made(message: ChatMessage, following: Leg) -> list[ChatMessage]:
    """A call that was in flight when its leg ended is left to the next leg, if that has it."""
    calls = message.get("tool_calls") or []
    if not any(map(_is_open, calls)):
        return [message]
    later = [call["function"] for m in following.heard + following.witnessed for call in m.get("tool_calls") or ()]
    kept = [call for call in calls if not (_is_open(call) and any(_is_same(call["function"], f) for f in later))]
    return [message | {"tool_calls": kept}] if kept else []


def _is_open(call: ChatMessage) -> bool:
    return str(call.get("id")).startswith("open")


def _is_same(one: ChatMessage, other: ChatMessage) -> bool:
    return one["name"] == other["name"] and same(read_args(one.get("arguments")), read_args(other.get("arguments")))
