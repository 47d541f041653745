"""Rules from the sentences of a policy, and from corrections that are whole runs."""

from anneal.learn.learner import learn
from anneal.learn.lessons import LearnerInput
from tests.learn.scenes import failed, last_call, pair, run

SENTENCE = 'The member with "name" must have a verified badge.'
POLICY = f"""
* open_locker:
- {SENTENCE}
* book_court:
- {SENTENCE}
* join_club:
- The member with "name" must not have a verified badge.
* rent_towel:
Any one of these is enough:
  - {SENTENCE}
  - The towel is paid for.
"""


def check(name, answer=True):
    return "check_badge_verified", {"name": name}, answer


def act(tool, name):
    return tool, {"name": name}, "done"


GOOD = [run(f"g{n}", check(f"m{n}"), act("open_locker", f"m{n}"), task=f"t{n}") for n in range(4)]
SKIPPED = [failed(f"w{n}", act("open_locker", f"m{n}"), task=f"t{n}") for n in range(2)]
UNLABELLED = [run(tool, act(tool, "m9"), outcome=None) for tool in ("book_court", "rent_towel")]


def lessons(*more, policy=POLICY):
    shown = [pair(wrong, right) for wrong, right in zip(SKIPPED, GOOD, strict=False)]
    return learn(LearnerInput([*GOOD, *SKIPPED, *UNLABELLED, *more], shown, policy=policy))


def stopped(found, tool, *before):
    return last_call(found, *before, act(tool, "m7")).kind != "allow"


def test_a_sentence_means_the_same_under_every_tool():
    found = lessons()
    assert stopped(found, "book_court") and stopped(found, "book_court", check("m7", False))
    assert not stopped(found, "book_court", check("m7"))
    assert any(each.quotes == [SENTENCE] and each.is_stated for each in found.proposals)
    assert not stopped(lessons(policy=""), "book_court")


def test_one_of_several_ways_is_no_rule():
    assert not stopped(lessons(), "rent_towel")


def test_with_no_good_call_the_sentence_says_which_way_a_test_runs():
    found = lessons(failed("j", check("m5"), act("join_club", "m5")))
    assert stopped(found, "join_club", check("m7"))
    assert not stopped(found, "join_club", check("m7", False))


def test_no_rule_is_learned_on_a_tool_that_never_worked():
    made_up = [failed(f"x{n}", ("N/A", {}, "Error: no such tool"), task=f"t{n}") for n in range(4)]
    assert all("N/A" not in each.patch.rule.tools for each in lessons(*made_up).proposals)
