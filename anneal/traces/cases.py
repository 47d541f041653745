"""A case of an event log as an episode, whichever format the log has."""

from datetime import datetime
from typing import NamedTuple

from anneal.traces.builder import Data, Imported, call, fingerprint, present, result


class LogEvent(NamedTuple):
    activity: str
    time: datetime | None
    attributes: Data


def episode_of(name: str | None, attributes: Data, events: list[LogEvent]) -> Imported:
    """Events are sorted by time. Ties keep the log's order, as does a whole case if any event has no time."""
    times = [event.time for event in events if event.time]
    if len(times) == len(events):
        events = [events[n] for n in sorted(range(len(events)), key=times.__getitem__)]
    messages: list[Data] = []
    for activity, time, arguments in events:
        message = {"role": "assistant", "tool_calls": [call(None, activity, arguments)]}
        messages.append(message | present(time=time.isoformat() if time else None))
        messages.append(result(None, ""))
    id = name or f"case-{fingerprint([attributes, messages])}"
    episode = present(id=id, messages=messages, context=attributes, time=min(times).isoformat() if times else None)
    return Imported(episode, (events[0].attributes if events else {}) | attributes)
