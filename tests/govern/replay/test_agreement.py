"""Replay's one pass for all patches, against a live interceptor for each set of them."""

import json
from random import Random
from typing import Any

import pytest

from anneal.govern.replay import Impact, replay
from anneal.model.decision import Decision
from anneal.model.patch import Patch
from anneal.runtime.interceptor import Interceptor
from tests.govern.replay.generated import GRAPH, REVIEW, random_episode, random_patch

Played = list[list[Decision]]


def live(patches: list[Patch], episodes: list[dict[str, Any]]) -> Played:
    interceptor = Interceptor.from_patches([patch.to_data() for patch in patches], GRAPH.to_data())
    played = []
    for episode in episodes:
        run, decisions, calls, reply = interceptor.start(episode["id"], episode["context"]), [], {}, ""
        for message in episode["messages"]:
            text = message["content"]
            if message["role"] == "user":
                run.user_said(text)
            elif message["role"] == "tool":
                run.cancel(id := message["tool_call_id"])  # a rewritten call is never made
                run.after_tool(*calls[id], text, error=text.startswith("Error"), call_id=id)
            else:
                decisions += [run.before_reply(reply := text)] if text else []
                for call in message["tool_calls"]:
                    calls[call["id"]] = call["function"]["name"], call["function"]["arguments"]
                    decisions.append(run.before_tool(*calls[call["id"]], call_id=call["id"]))
        played.append([*decisions, run.before_finish(reply)])
    return played


def effect(decision: Decision) -> tuple[Any, ...]:
    return (
        (decision.kind, decision.tool, decision.args) if decision.kind in ("rewrite", "require") else (decision.kind,)
    )


def expected(before: Played, after: Played, candidates: list[Patch]) -> tuple[int, ...]:
    ids, decisions = {patch.id for patch in candidates}, [decision for run in after for decision in run]
    flips = [
        sum(effect(old) != effect(new) for old, new in zip(*runs, strict=True))
        for runs in zip(before, after, strict=True)
    ]
    matched, unknown = (sum(bool(ids & set(getattr(d, name))) for d in decisions) for name in ("patches", "unknown"))
    return sum(flips), sum(map(bool, flips)), matched, unknown


def counts(impact: Impact) -> tuple[int, ...]:
    return impact.flipped, impact.changed, impact.matched, impact.unknown


@pytest.mark.parametrize("seed", range(24))
def test_replay_agrees_with_live_runs(seed: int) -> None:
    rng = Random(seed)
    episodes = [random_episode(rng, f"e{number}") for number in range(40)]
    standing_edits, new_edits = [REVIEW] * (seed % 4 == 1), [REVIEW] * (seed % 4 == 2)
    baseline = [random_patch(rng, f"old{number}") for number in range(4)] + standing_edits
    candidates = [random_patch(rng, id) for id in ("old0", "a", "b", "c", "d")] + new_edits
    candidates.append(random_patch(rng, "heir").changed(supersedes=["old1"]))

    found = replay(candidates, baseline, GRAPH, map(json.dumps, episodes))

    assert found.whole.flipped
    after = live(baseline[2:] + candidates, episodes)
    assert counts(found.whole) == expected(live(baseline, episodes), after, candidates)
    if not standing_edits:
        untouched = live([], episodes)
        for patch in candidates:
            assert counts(found.each[patch.id]) == expected(untouched, live([patch], episodes), [patch]), patch
