"""Insights, drawn for a terminal."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from anneal.console.terminal import Piece, say
from anneal.text import counted, listed

Data = dict[str, Any]
WIDTH = 12
LEVELS = "▁▂▃▄▅▆▇█"


def bar(share: float, style: str = "cyan") -> list[Piece]:
    filled = ceil(WIDTH * share)
    return [("█" * filled, style), ("░" * (WIDTH - filled), "dim"), " "]


def sparkline(values: Sequence[float]) -> str:
    return "".join(LEVELS[ceil((len(LEVELS) - 1) * (value / max(values)))] for value in values)


def _line(label: str, *pieces: Piece) -> None:
    say((f"{label:9}", "dim"), *pieces, indent=4)


def report(data: Data) -> None:
    if not data["runs"]:
        say("There are no episodes yet. Next: anneal ingest FILE")
        return
    runs = counted(data["runs"], "run") + (f" (the latest of {data['stored']:,})" * (data["stored"] > data["runs"]))
    failed = f"{data['failed']:,} of the {data['with_outcome']:,} with an outcome failed"
    say(f"{runs} of {counted(data['tasks'], 'task')}; {failed if data['with_outcome'] else 'none has an outcome'}.")
    for number, each in enumerate(data["problems"], 1):
        say()
        say((f"{number:>2}. {each['title']}", "bold"))
        _problem(each, max(other["runs"] for other in data["problems"]))
    say()
    if not data["problems"]:
        say("No problem recurs in these runs.")
    if data["more"]:
        say((f"{counted(data['more'], 'lesser problem')} not shown; --limit raises the number.", "dim"))
    if not data["with_outcome"]:
        say(("With outcomes, failed runs are compared with successful ones: anneal label ID failure", "dim"))
    elif data["problems"]:
        say(("Read a run before you correct it, and say why it is wrong with --note.", "dim"))
    for each in data["released"]:
        say()
        _recurrence(each)


def _problem(data: Data, most_runs: int) -> None:
    if patch := data["patch"]:
        _line(patch["status"], patch["sentence"])
    _line(
        "seen in", *bar(data["runs"] / most_runs), f"{counted(data['runs'], 'run')}, {counted(data['tasks'], 'task')}"
    )
    if (rate := data["failure_rate"]) is not None:
        _line(
            "fail", *bar(rate, "red"), f"{rate:.0%}, against {data['usual_failure_rate']:.0%} of like runs without it"
        )
    if trend := data["trend"]:
        _line("trend", (f"{sparkline(trend['shares']):{WIDTH}} ", "cyan"), trend["direction"] or "no clear change")
    if details := data["details"]:
        counts = "; ".join(f"{name} ({count:,})" for name, count in details["runs"].items())
        _line("detail", f"{details['label']}: {counts}")
    for side in data["also"][:3]:
        _line("also", f"{side['title']} ({counted(side['runs'], 'run')})")
    if covered := data["covered"]:
        keys = listed(f"{each['key']} ({each['status']})" for each in covered["patches"])
        _line("covered", f"in {counted(covered['runs'], 'run')}, by {keys}")
    _place("typical", data["typical"])
    if covered and covered["left"] and covered["left"] != data["typical"]:
        _place("left", covered["left"])
    _line("next", (data["next"], "green"))


def _place(label: str, data: Data) -> None:
    call = data["call"] or ""
    what = (
        f"step {data['step']}: {call[:100]}{'…' * (len(call) > 100)}"
        if call
        else f"after {counted(data['step'], 'call')}"
    )
    _line(label, f"{data['episode']}, {what}")
    if data["error"]:
        _line("", (f"-> {data['error']}", "red"))


def _recurrence(data: Data) -> None:
    before, since = data["before"], data["since"]
    attempts = since["stopped"] + since["got_through"]
    if since["got_through"]:
        verdict = "the mistake still gets through", "red"
    elif attempts:
        verdict = "the agent still tries, and is stopped", "green"
    else:
        verdict = ("the mistake has not recurred", "green") if since["runs"] else ("no runs since its release", "dim")
    status = f"canary at {data['percent']:g}%" if data["status"] == "canary" else data["status"]
    say((data["key"], "bold"), f"  {status}, released on {data['released_at'][:10]}: ", verdict)
    made = f"made in {before['mistakes']:,} of {counted(before['runs'], 'run')}"
    _line("before", *bar(before["mistakes"] / max(1, before["runs"]), "red"), made)
    if since["runs"]:
        counts = f"got through in {since['got_through']:,} of {counted(since['runs'], 'run')}"
        _line("since", *bar(since["got_through"] / since["runs"], "red"), f"{counts}, stopped in {since['stopped']:,}")
    if data["undated"]:
        _line("undated", f"made in {counted(data['undated'], 'run')} with no time, stored since")
    if data["example"]:
        _place("latest", data["example"])


def draft(data: Data) -> None:
    say()
    say((f"{data['episode']}, step {data['step']}", "bold"), f": {data['call']}")
    _line("policy", f"“{data['quote']}”")
    _line("model", data["why"])
