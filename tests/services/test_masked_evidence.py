"""Evidence from episodes in which a value that the patch reads is masked."""

import pytest

from anneal import Interceptor
from tests.builders import episode

LOGIN = ("login", {"password": "correct horse"}, {"token": "live-abcdef"})
RESET = ("reset", {"password": "correct horse", "users": [{"token": "abcdefgh"}]})
SHORT = {"id": "short", "scope": {"tool": "reset"}, "when": "len(args.password) < 8", "do": {"block": "Too short."}}


@pytest.mark.parametrize(
    ("fields", "stops"),
    [
        ({}, 0),
        ({"when": 'not any(startswith(user.token, "abc") for user in args.users)'}, 0),
        ({"when": "True", "do": {"require": {"tool": "login", "expect": 'len(result("login").token) > 4'}}}, 0),
        ({"when": 'result("check", password=args.password).ok != True'}, 1),
        ({"when": 'args.password != result("check").password'}, 1),
        ({"when": 'len(args.password) < 8 or called("login")'}, 1),
    ],
)
def test_a_masked_value_is_no_reason_for_a_stop_in_replay_and_a_missing_one_is(anneal, fields, stops):
    anneal("ingest", anneal.write("e.jsonl", [episode("e", LOGIN, RESET, outcome="success")]))
    anneal.propose(SHORT | fields)
    shown = anneal.json("show", "short")
    assert shown["impact"]["disturbed"] == anneal.json("mark", "short")["total"] == stops
    assert shown["scorecard"]["passes"] == (not stops)


def test_a_rule_that_judged_the_real_value_is_not_said_to_have_let_its_mistake_through(anneal):
    anneal.release(SHORT)
    with Interceptor.load(anneal.workspace) as interceptor:
        for id, password in {"long": "correct horse", "short": "horse"}.items():
            run = interceptor.start(id)
            if run.before_tool("reset", {"password": password}).kind == "allow":
                run.after_tool("reset", {"password": password}, "ok")
            run.finish(outcome="success")
    [released] = anneal.json("insights")["released"]
    assert released["since"] == {"runs": 2, "stopped": 1, "got_through": 0}
    shown = anneal.json("show", "short")
    assert (shown["scorecard"]["untested"], shown["impact"]["unknown"]) == (True, 1)


def test_a_masked_value_is_mined_as_text(anneal):
    anneal("ingest", anneal.write("e.jsonl", [episode("e", LOGIN, RESET)]))
    anneal("graph", "mine")
    assert anneal.json("graph", "show")["tools"]["reset"]["args"]["properties"]["password"] == {"type": "string"}
