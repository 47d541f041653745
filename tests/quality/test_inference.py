"""What `anneal learn` searches, and what the gate lets through of what it infers."""

import json
import random

from anneal.services import lessons


def episode(id, outcome, *calls, **more):
    messages = []
    for tool, args, result in calls:
        asked = {"id": "1", "type": "function", "function": {"name": tool, "arguments": json.dumps(args)}}
        messages += [
            {"role": "assistant", "tool_calls": [asked]},
            {"role": "tool", "tool_call_id": "1", "content": result if isinstance(result, str) else json.dumps(result)},
        ]
    return {"id": id, "outcome": outcome, "messages": messages, **more}


def ingest(anneal, episodes, *options):
    anneal("ingest", anneal.write("runs.jsonl", "".join(f"{json.dumps(each)}\n" for each in episodes)), *options)


def claims(seed):
    """Claims with many facts. A run fails exactly if it pays a frozen account."""
    rng = random.Random(seed)
    for n in range(160):
        key = {"claim_id": f"C{n}00"}
        claim = key | {"frozen": rng.random() < 0.25, "urgent": rng.random() < 0.2, "photos": rng.randrange(9)}
        claim |= {"region": rng.choice(["north", "south", "east"]), "channel": rng.choice(["web", "post", "phone"])}
        asides = [(tool, key, True) for tool in ("check_fraud", "check_cover") if rng.random() < 0.85]
        pay = "pay_claim", key | {"amount": rng.randrange(10, 900)}, "paid"
        yield episode(f"e{n}", "failure" if claim["frozen"] else "success", ("get_claim", key, claim), *asides, pay)


def passing(anneal, name, episodes):
    anneal("init", "--process", name)
    ingest(anneal, episodes, "--process", name)
    return [each for each in anneal.json("learn", "--process", name)["proposed"] if each["passes"]]


def test_a_real_cause_passes_the_gate_and_shuffled_outcomes_do_not(anneal):
    [real] = passing(anneal, "real", claims(0))
    assert "frozen" in json.dumps(real["patch"]) and real["scorecard"]["basis"] == "inferred"
    fooled = 0
    for seed in range(20):
        episodes = list(claims(seed))
        outcomes = random.Random(seed).sample([each["outcome"] for each in episodes], len(episodes))
        shuffled = [each | {"outcome": new} for each, new in zip(episodes, outcomes, strict=True)]
        fooled += bool(passing(anneal, f"seed-{seed}", shuffled))
    assert fooled <= 1


def test_in_a_large_history_a_new_correction_is_learned_from_alone(anneal, monkeypatch):
    monkeypatch.setattr(lessons, "LARGE_HISTORY", 100)
    anneal("init")
    ingest(anneal, [*claims(0), episode("w", "failure", ("send_gift", {"price": 90}, "sent"))])
    ingest(anneal, [episode(f"g{n}", "success", ("send_gift", {"price": 10 + n}, "sent")) for n in range(9)])
    anneal("correct", "w", "--step", "0", "--instead", "none", "--note", "The price of a gift may be at most 50.")
    [gift] = anneal.json("learn")["proposed"]
    assert gift["patch"]["when"] == "args.price > 50"
    assert [each["patch"]["scope"]["tool"] for each in anneal.json("learn")["proposed"]] == ["pay_claim"]
