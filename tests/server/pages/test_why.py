from anneal import Interceptor
from tests.builders import VIP, to_group


def test_a_patch_lists_its_runs_and_a_run_explains_itself(support, visitor):
    support.release(to_group("vip", "B"))
    with Interceptor.load(support.workspace) as interceptor:
        for id, tier in (("<first>", "VIP"), ("second", "basic")):
            interceptor.start(id, VIP | {"tier": tier}).before_tool("assign_ticket", {"ticket": "T", "group": "A"})
    support("collect")
    reader = visitor("contributor")
    listed = reader.get("/patches/vip").text.split('id="runs"')[1].split("</section>")[0]
    assert ("&lt;first&gt;" in listed, "second" in listed) == (True, False)
    beyond = reader.get("/patches/vip?runs=99")
    assert (beyond.status_code, "There is no page 99" in beyond.text, 'href="?runs=1"' in beyond.text) == (
        404,
        True,
        True,
    )
    assert "Approved by tester" in reader.get("/episode", params={"id": "<first>"}).text
    assert "Its condition did not hold." in reader.get("/episode", params={"id": "second", "not": "vip"}).text


def test_a_stored_evaluation_is_on_its_patchs_page(support, visitor, monkeypatch, no_browser):
    monkeypatch.syspath_prepend(support.folder)
    support.write("always_right.py", "def agent(task, run):\n    return True\n")
    support.propose(to_group("vip", "B"))
    reader, tasks = visitor("contributor"), support.write("tasks.jsonl", [{"id": "a"}, {"id": "b"}])
    assert 'id="evaluation"' not in reader.get("/patches/vip").text
    support("eval", "--agent", "always_right:agent", "--tasks", tasks, "--candidate", "vip")
    assert "<svg" in reader.get("/patches/vip").text.split('id="evaluation"')[1].split("</section>")[0]
