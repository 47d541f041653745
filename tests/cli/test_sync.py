"""A workspace that follows a folder of patch files, and a folder that follows a workspace."""

import json
import os
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


def guard(id, limit=100, **more):
    return {"id": id, "scope": {"tool": f"pay_{id}"}, "when": f"args.n > {limit}", "do": {"block": "No."}} | more


def put(patch, name=None, folder="rules"):
    path = Path(folder, name or f"{patch['id']}.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(patch))
    return path


def planned(shell, *options, folder="rules"):
    """What a sync does, which a dry run must foretell and a second run must not add to."""
    log = shell.json("audit")
    dry = shell.json("sync", folder, "--dry-run", *options)
    assert shell.json("audit") == log
    done, kinds = shell.json("sync", folder, *options), ("propose", "withdraw", "retire", "differs")
    assert [dry[kind] for kind in kinds] == [done[kind] for kind in kinds]
    log = shell.json("audit")
    shell("sync", folder, *options)
    assert shell.json("audit") == log
    return {kind: [step["id"] for step in done[kind]] for kind in kinds if done[kind]}


def release(shell, *ids):
    shell("approve", *ids)
    shell("rollout", *ids, "--percent", 100)


@pytest.fixture
def synced(anneal):
    put(guard("a")), put(guard("b"))
    anneal("sync", "rules")
    release(anneal, "a", "b")
    return anneal


def test_a_sync_only_proposes_and_a_person_retires(synced):
    put(guard("a", 50)), put(guard("c"), "deep/c.json")
    Path("rules/b.json").unlink()
    assert "not been proposed" in synced("sync", "rules", "--retire", exit=1).output
    assert planned(synced) == {"propose": ["a", "c"], "retire": ["b"]}
    assert synced("status").output.count("proposes to retire b@1") == 1
    synced("approve", "--all-passing")
    synced("tidy", "--retire")
    assert synced.statuses()["b@1"] == synced.statuses()["a@1"] == "active"
    synced("sync", "rules", "--retire")
    assert synced.statuses()["b@1"] == "retired"
    put(guard("b"))
    assert planned(synced) == {"propose": ["b"]}
    synced("audit", "--verify")


def test_a_retirement_lapses_with_the_return_of_the_file_and_may_need_a_second_person(synced, monkeypatch):
    synced.write(".anneal/settings.yaml", "self_approval: false\n")
    Path("rules/b.json").unlink()
    synced("sync", "rules")
    assert "another reviewer" in synced("sync", "rules", "--retire", exit=1).output
    monkeypatch.setenv("ANNEAL_USER", "second")
    file = put(guard("b"))
    assert synced.json("sync", "rules", "--retire")["retired"] == []
    assert planned(synced) == {}
    file.unlink()
    assert synced.json("sync", "rules", "--retire", exit=1)["retired"] == []


def test_what_another_patch_requires_is_not_retired(synced):
    put(guard("a", requires=["b"]))
    synced("sync", "rules")
    release(synced, "a")
    Path("rules/b.json").unlink()
    assert {f["check"] for f in synced.json("check", "rules", exit=1)["findings"]} == {"dependency"}
    synced("sync", "rules")
    assert "nothing was retired" in synced.error("sync", "rules", "--retire", exit=1)


def test_a_reverted_or_deleted_file_takes_back_its_proposal(synced):
    put(guard("a", 50)), put(guard("b", 50)), put(guard("c"))
    synced("sync", "rules")
    release(synced, "b")
    put(guard("a")), put(guard("b"))
    Path("rules/c.json").unlink()
    assert planned(synced) == {"propose": ["b"], "withdraw": ["a", "c"]}
    assert {key for key, status in synced.statuses().items() if status == "pending"} == {"b@3"}


def test_an_untouched_file_undoes_no_decision(synced):
    put(guard("c"))
    synced("sync", "rules")
    synced("reject", "c")
    synced("rollback", "a")
    synced.release(guard("b", 7))
    assert planned(synced) == {"differs": ["a", "b", "c"]}
    put(guard("a", 5))
    assert planned(synced) == {"propose": ["a"], "differs": ["b", "c"]}


def test_a_rename_leaves_no_gap(synced):
    Path("rules/a.json").rename("rules/other.yaml")
    put(guard("b") | {"id": "better"}, "b.json")
    assert planned(synced) == {"propose": ["better"], "retire": ["b"]}
    assert "not active yet" in synced("sync", "rules", "--retire", exit=1).output
    release(synced, "better")
    assert [version["id"] for version in synced.json("sync", "rules", "--retire")["retired"]] == ["b"]


def test_only_what_the_folder_held_is_retired(synced):
    synced.release(guard("loose"))
    synced("block", "pay_a", "--for", "1h", "--reason", "Drill")
    synced("tell", "never run pip", "--yes")
    synced("export", "patches", "told", told := synced.json("patches", "--source", "chat")[0]["id"])
    file = Path(shutil.copy(next(Path("told").iterdir()), "rules"))
    assert planned(synced) == {}
    file.write_text(file.read_text() + "priority: 3\n")
    assert planned(synced) == {"differs": [told]}
    file.unlink()
    Path("rules/b.json").unlink()
    put(guard("b"), folder="team")
    assert planned(synced, folder="team") == planned(synced) == {}
    assert len(synced.json("sync", "rules")["outside"]) == 4


@pytest.mark.parametrize("first", ["propose rules", "propose rules/a.json rules/b.json", "import patches rules"])
def test_a_folder_is_known_from_before_its_first_sync_and_in_another_checkout(anneal, first):
    put(guard("a")), put(guard("b"))
    anneal(*first.split())
    release(anneal, "a", "b")
    put(guard("a"), folder="checkout/rules")
    assert planned(anneal, folder="checkout/rules") == {"retire": ["b"]}


def test_a_wrong_or_broken_folder_changes_nothing(synced):
    log = synced.json("audit")
    Path("empty/rules").mkdir(parents=True)
    put(guard("z"), folder="wrong/rules")
    assert "no such folder" in synced.error("sync", "missing/rules", "--allow-retire-all")
    assert "not a folder" in synced.error("sync", "rules/a.json")
    assert "no patch file" in synced.error("sync", "empty/rules")
    assert "none of the patches" in synced.error("sync", "wrong/rules", "--dry-run")
    assert "none of the patches" in synced.error("sync", "wrong/rules")
    for text, fault in [("", "no patch"), ("<<<<<<< HEAD\nid: [", "not YAML"), (json.dumps(guard("a")), "a.json")]:
        Path("rules/b.yaml").write_text(text)
        assert fault in synced.error("sync", "rules")
    Path("rules/b.yaml").unlink()
    Path("rules/more").symlink_to("unmounted")
    assert "leads nowhere" in synced.error("sync", "rules")
    assert synced.json("audit") == log
    assert planned(synced, "--allow-retire-all", folder="empty/rules") == {"retire": ["a", "b"]}


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any folder")
def test_an_unreadable_subfolder_is_not_taken_for_an_empty_one(synced):
    Path("rules/deep").mkdir(mode=0)
    assert "cannot read it" in synced.error("sync", "rules")


def test_the_files_name_their_process(anneal):
    put(guard("a", process="shop")), put(guard("b", process="shop"))
    assert planned(anneal) == {"propose": ["a", "b"]}
    assert len(anneal.json("patches", "--process", "shop")) == 2


def notes(done):
    return {kind: [Path(n["file"]).stem for n in done[kind]] for kind in done if kind != "files" and done[kind]}


def test_an_export_follows_the_workspace_and_keeps_edits(anneal):
    anneal.release(*map(guard, "abcdef"))
    assert notes(anneal.json("export", "patches", "rules")) == {}
    Path("rules/a.yaml").rename("rules/moved.yaml")
    for name, old, new in [("c", "100", "5"), ("d", "id:", "# Ask legal first.\nid:"), ("e", "id:", "<<<<<<<\nid:")]:
        file = Path(f"rules/{name}.yaml")
        file.write_text(file.read_text().replace(old, new, 1))
    edited = {name: Path(f"rules/{name}.yaml").read_text() for name in "cde"}
    anneal.release(guard("a", 7))
    anneal("retire", "b"), anneal("retire", "d")
    done = anneal.json("export", "patches", "rules", exit=1)
    assert notes(done) == {"replaced": ["moved"], "removed": ["b"], "kept": ["c", "e", "d"]}
    assert {name: Path(f"rules/{name}.yaml").read_text() for name in "cde"} == edited
    assert notes(anneal.json("export", "patches", "rules", "--force")) == {"replaced": ["c", "e"], "removed": ["d"]}
    assert sorted(file.name for file in Path("rules").iterdir()) == ["c.yaml", "e.yaml", "f.yaml", "moved.yaml"]
    assert planned(anneal) == {}


def test_an_export_does_not_undo_what_awaits_a_decision(anneal):
    anneal.release(*map(guard, "abc"))
    anneal("export", "patches", "rules")
    first = Path("rules/c.yaml").read_text()
    anneal.release(guard("c", 7))
    anneal("export", "patches", "rules")
    Path("rules/b.yaml").unlink()
    put(guard("a", 5), "a.yaml")
    assert planned(anneal) == {"propose": ["a"], "retire": ["b"]}
    Path("rules/c.yaml").write_text(first)
    assert notes(anneal.json("export", "patches", "rules", exit=1)) == {"waiting": ["a", "b"], "kept": ["c"]}


def test_check_takes_a_folder_with_or_without_a_workspace(support):
    shutil.copytree(ROOT / "graph_schemas", "graphs")
    put(guard("a"), "deep/a.json"), put({"not": "a patch"}, ".github/workflow.yaml")
    for extra in ([], ["--graph", "graphs/support.yaml"]):
        [finding] = support.json("check", "rules", *extra, exit=1)["findings"]
        assert (finding["check"], finding["place"]) == ("existence", "rules/deep/a.json:1")


def test_a_patch_may_be_named_like_a_folder(synced):
    Path("a").mkdir()
    assert "Checked 1 patch" in synced("check", "a").output


def test_the_markdown_has_what_would_flip_and_users_text_stays_text(synced):
    nasty = "`` ` @all <img src=x> [x](http://example.com) **b** |\n\n# h \x1b[31m"
    calls = [
        {"id": t, "type": "function", "function": {"name": t, "arguments": '{"n": 500}'}} for t in ("pay_b", "pay_c")
    ]
    messages = [{"role": "assistant", "tool_calls": calls}]
    messages += [{"role": "tool", "tool_call_id": call["id"], "content": "ok"} for call in calls]
    synced("ingest", synced.write("e.jsonl", [{"id": "` @all <b>x</b>", "messages": messages, "outcome": "success"}]))
    assert "no patch differs" in synced("check", "rules", "--markdown").stdout
    Path("rules/b.json").unlink()
    examples = [{"name": nasty, "args": {"n": 500}, "expect": "allow"}]
    put(guard("c", do={"block": nasty}, examples=examples), "`@all <b>.json")
    text = synced("check", "rules", "--markdown", exit=1).stdout
    assert "(pay_b): block -> allow" in text
    assert "(pay_c): allow -> block" in text
    parts = [part for token in MarkdownIt("commonmark").parse(text) for part in token.children or ()]
    assert {part.type for part in parts} == {"text", "code_inline", "strong_open", "strong_close"}
    assert [part.type for part in parts if "@all" in part.content] == ["code_inline"] * 5
    assert "\x1b" not in text


def test_a_sync_works_on_postgres(postgres, synced):
    Path("rules/b.json").unlink()
    assert planned(synced) == {"retire": ["b"]}
    assert len(synced.json("sync", "rules", "--retire")["retired"]) == 1
