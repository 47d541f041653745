"""All models here are simulated."""

import re

import pytest

from anneal.features.coding.chat.model_checks import JudgeModel, Unformed, ask_about
from anneal.model.progress import quiet
from anneal.runtime.llm import JunkError, ModelError
from anneal.services.settings import ChatSettings

SENTENCE = "Keep history linear, which `git merge` would spoil"


def choosing(**check):
    return {"checks": [{"id": "a", "sentence": 1} | check], "declined": []}


class Simulated:
    """Gives its answers in turn, and then the last one again. As the second reader it says `matches`."""

    def __init__(self, *answers, matches=True):
        self.answers, self.matches, self.heard = list(answers), matches, []

    def __call__(self, messages, form):
        self.heard.append(messages[-1]["content"])
        if "verdicts" in form["properties"]:
            ids = re.findall(r"with the id (\S+)", self.heard[-1])
            return {"verdicts": [{"id": id, "matches": self.matches, "difference": "it is wider"} for id in ids]}
        answer = self.answers.pop(0) if self.answers[1:] else self.answers[0]
        if isinstance(answer, Exception):
            raise answer
        return answer


def choice(model, sentence=SENTENCE):
    return ask_about([Unformed(sentence, sentence)], JudgeModel("m", model), ChatSettings(), quiet, may_judge=False)[0]


@pytest.mark.parametrize(
    ("wrong", "objection"),
    [
        (choosing(kind="never_run", subject="git"), "git status"),
        (choosing(kind="never_run", subject="git rebase"), "does not say 'rebase'"),
        (choosing(kind="protect", subject="*"), "its own sample"),
        (choosing(kind="never_add", subject="merge|return", bad="merge", good="a"), "ordinary work"),
        (choosing(kind="never_add", subject="merge(", bad="merge(", good="a"), "a: "),
        (choosing(kind="passes", subject="git"), "does not give"),
        (choosing(kind="permit", subject="git merge"), "no kind"),
        (choosing(kind="never_run", subject=["git merge"]), "must be a text"),
        (choosing(kind="never_run", subject="git merge", sentence=9), "number"),
        ({"checks": 7}, "neither a check nor a reason"),
        (JunkError("junk"), "not a whole JSON object"),
    ],
)
def test_an_objection_goes_back_and_only_a_repaired_check_is_taken(wrong, objection):
    model = Simulated(wrong, choosing(kind="never_run", subject="git merge"))
    assert [(check.kind, check.subject) for check in choice(model).checks] == [("never_run", "git merge")]
    assert objection in model.heard[1]
    stubborn = choice(Simulated(wrong))
    assert stubborn.why_not
    assert not stubborn.checks


def test_the_second_reader_must_agree():
    refused = choice(Simulated(choosing(kind="never_run", subject="git merge"), matches=False))
    assert not refused.checks
    assert "it is wider" in refused.why_not


def tell(repo, monkeypatch, model):
    monkeypatch.setattr("anneal.console.drafts.model_named", lambda *_, **__: model)
    return repo.anneal.json("tell", "--file", "CLAUDE.md", "--yes", *(["--model", "simulated"] if model else []))


def test_a_failure_leaves_a_hint_and_an_answer_is_kept(repo, monkeypatch):
    repo.write("CLAUDE.md", f"- {SENTENCE}\n- Keep functions short\n- Never use sudo")
    told = tell(repo, monkeypatch, Simulated(ModelError("429 Too Many Requests")))
    assert [rule["checked"] for rule in told["rules"]] == [False, False, True]
    assert told["notes"] == ["The model gave no check for 2 sentences, now left as hints: 429 Too Many Requests"]

    model = Simulated(
        choosing(kind="never_run", subject="git merge") | {"declined": [{"sentence": 2, "reason": "taste"}]}
    )
    told = tell(repo, monkeypatch, model)
    assert (len(model.heard), "sudo" in model.heard[0]) == (2, False)
    assert [rule["status"] for rule in told["removed"]] == ["retired"]
    repo.write("CLAUDE.md", f"- Keep functions short\n- Never use sudo\n- {SENTENCE}")
    for again in (model, None):
        assert {rule["change"] for rule in tell(repo, monkeypatch, again)["rules"]} == {"unchanged"}
    assert (len(model.heard), repo.permission(command="git merge x")) == (2, "deny")


def test_a_judgment_is_marked_as_one(repo, monkeypatch):
    no, yes = ({"keeps": keeps, "why": "It says what."} for keeps in (False, True))
    rule = choosing(kind="judged", subject="Comments say why.", bad="# add one", good="# pages count from 1")
    model = Simulated(rule, no, yes, no, {"keeps": "perhaps"})
    for user in ("anneal.console.drafts", "anneal.runtime.llm"):
        monkeypatch.setattr(f"{user}.model_named", lambda *_, **__: model)
    repo.tell("comments should say why", "--model", "simulated")
    repo.write("app.py", "x = 1  # set x\n")
    [failure] = repo.anneal.json("verify", exit=1)["failures"]
    assert "a model's judgment" in failure["reason"]
    assert failure["places"] == ["It says what."]
    assert len(repo.anneal.json("verify")["unchecked"]) == 1
