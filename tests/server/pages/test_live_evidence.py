"""What the pages and the commands say of patches that have acted in live runs."""

import pytest

from anneal import Interceptor

CAP = {"id": "cap", "scope": {"tool": "refund"}, "when": "args.amount > 100", "do": {"block": "Too much."}}
LEFT_OUT = "stepped in during 1 live run."


def refund(shell, id, amount, answer=None):
    with Interceptor.load(shell.workspace) as interceptor:
        run = interceptor.start(id)
        decision = run.before_tool("refund", {"amount": amount})
        if answer:
            getattr(run, answer)(decision.approval, by="ann")
            decision = run.before_tool("refund", {"amount": amount})
        if decision.kind in ("allow", "rewrite"):
            run.after_tool("refund", decision.args, "ok")
        run.finish(outcome="success")
    shell("collect")


@pytest.mark.parametrize("effect", [{"block": "Too much."}, {"set_args": {"amount": 100}}])
def test_figures_on_a_loosened_patch_say_that_they_lack_what_it_stopped(anneal, visitor, effect):
    anneal.release(CAP | {"do": effect})
    refund(anneal, "small", 50)
    assert anneal.json("show", "cap")["left_out"] is None
    refund(anneal, "large", 500)
    anneal.propose(CAP | {"do": effect, "when": "args.amount > 1000"})
    for command in (["show", "cap@2"], ["replay"], ["mark", "cap@2"], ["check", "cap@2", "--markdown"]):
        assert LEFT_OUT in " ".join(anneal(*command).stdout.split())
    assert LEFT_OUT in visitor("reviewer").get("/patches/cap@2").text
    anneal.propose(CAP | {"id": "heir", "supersedes": ["cap"]}, CAP | {"id": "other", "scope": {"tool": "pay"}})
    assert LEFT_OUT in anneal.json("show", "heir")["left_out"]
    assert anneal.json("show", "other")["left_out"] is None


@pytest.mark.parametrize(("answer", "kind", "word"), [("approve", "allow", "approved"), ("deny", "block", "denied")])
def test_a_run_is_explained_with_the_answer_that_a_person_gave(anneal, visitor, answer, kind, word):
    anneal.release(CAP | {"do": {"escalate": "Ask."}})
    refund(anneal, "r", 500, answer)
    said = f"ann {word} this call."
    steps = anneal.json("why", "r")["steps"]
    assert [(step["kind"], step["answer"]) for step in steps] == [("escalate", said), (kind, said)]
    assert said in anneal("why", "r").stdout
    assert said in visitor("reviewer").get("/episode?id=r").text


def test_with_no_graph_and_no_recorded_call_the_try_box_has_the_fields_that_the_patch_reads(anneal, visitor):
    when = 'record(order=args.order).status == "sent" and result("user", name=context.name).tier != "gold"'
    anneal.propose(CAP | {"when": when, "if_unknown": "skip"})
    client = visitor("reviewer")
    typed = {"args.order": "W1", "context.name": "Ann", "earlier0.name": "Ann", "earlier0-gave.result.tier": "basic"}
    typed |= {"earlier1-gave.result.order": "W1", "earlier1-gave.result.status": "sent"}
    page = client.get("/patches/cap@1").text
    assert [name for name in typed if f'name="{name}"' not in page] == []

    def tried(fields):
        return client.submit("/patches/cap@1/try", tried="1", earlier0="on", earlier1="on", **fields).text

    assert "Decided by" in tried(typed)
    assert "Decided by" not in tried(typed | {"earlier0-gave.result.tier": "gold"})


def test_the_boundary_cases_of_a_rule_on_replies_name_no_call(anneal):
    anneal.propose(CAP | {"scope": {"reply": True}, "when": '"sorry" in reply'})
    assert 'block {"reply":' in " ".join(anneal("show", "cap").stdout.split())


def test_an_episode_says_that_its_stopped_calls_are_elsewhere(anneal):
    anneal.release(CAP)
    refund(anneal, "small", 50)
    refund(anneal, "large", 500)
    assert "after 1 intervention. Next: anneal why large" in anneal("episodes", "large").stdout
    assert "intervention" not in anneal("episodes", "small").stdout


def test_an_edited_file_does_not_pass_for_approved(anneal):
    anneal.release(CAP)
    anneal("export", "patches", "git")
    (file := anneal.folder / "git/cap.yaml").write_text(file.read_text().replace("> 100", "> 900"))
    anneal("sync", "git")
    assert anneal.json("show", "cap@2")["provenance"]["note"].startswith("imported; its file says it was once proposed")
