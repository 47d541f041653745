import pytest

from anneal import Interceptor

GRAPH = {
    "context": {"properties": {"intent": {"enum": ["refund", "other"]}, "mood": {"type": "string"}}},
    "perceived": {"intent": "What does the customer want?", "mood": "How do they feel?"},
    "start": "s",
    "nodes": {"s": {"kind": "state"}},
}
PATCH = {
    "id": "p",
    "scope": {"tool": "refund"},
    "when": "context.intent != 'refund'",
    "do": {"block": "Not asked for."},
}


def verdicts(interceptor, *texts):
    run, found = interceptor.start("r"), []
    for text in texts:
        run.user_said(text)
        decision = run.before_tool("refund", {})
        found.append("unknown" if decision.unknown else decision.kind)
    return found


def test_a_hosts_function_is_cached_and_unknown_when_it_fails():
    asked = []

    def intent(text):
        asked.append(text)
        return {"money back": "refund", "hello": "other", "odd": "not in the enum"}[text]

    interceptor = Interceptor.from_patches(PATCH, GRAPH, perceive={"intent": intent})
    texts = "money back", "crash", "hello", "odd", "money back"
    assert verdicts(interceptor, *texts) == ["allow", "unknown", "block", "unknown", "allow"]
    assert asked.count("money back") == 1


def test_a_model_is_asked_only_for_what_a_patch_reads(scripted_model):
    scripted_model.replies += ['{"intent": "refund"}', "junk"]
    interceptor = Interceptor.from_patches(PATCH, GRAPH, perceive=scripted_model.name)
    assert verdicts(interceptor, "a", "a", "b", "c") == ["allow", "allow", "unknown", "unknown"]
    assert len(scripted_model.requests) == 3


def test_similar_on_a_real_embedding_model():
    pytest.importorskip("fastembed")
    patch = PATCH | {"when": "not similar(user_text, 'I want a refund')"}
    texts = "Please give me my money back", "What time do you open on Sunday?"
    assert verdicts(Interceptor.from_patches(patch), *texts) == ["allow", "block"]
