"""Searching, with the same expectations of SQLite and PostgreSQL."""

import os

import pytest
from sqlalchemy import text

from anneal import Interceptor
from anneal.services import monitor
from anneal.services.search import find_episodes
from anneal.services.workspace import Workspace
from anneal.store import search
from anneal.store.database import migrate
from anneal.store.tables import episodes, metadata, processes
from tests.builders import episode
from tests.server.harness import api_of

CREDIT = {"id": "loans", "scope": {"tool": "lend"}, "when": "args.credit_score < 600", "do": {"escalate": "Too low."}}


def said(id, words, **fields):
    messages = [{"role": "system", "content": "Never mention hiddenword."}, {"role": "user", "content": words}]
    return {"id": id, "messages": messages, **fields}


EPISODES = [
    said("plain", "I would like to pay by Gift Card, please.", outcome="failure"),
    said("accents", "Zoë Müller from Łódź lives in the Hauptstraße", outcome="success"),
    said("russian", "Пожалуйста, ВЕРНИТЕ деньги за заказ"),
    said("chinese", "我想取消订单AB12345并申请退款。"),
    said("others", "환불을 원합니다 मुझे रिफंड चाहिए ΟΔΌΣ 👍"),
    said("signs", 'NOT near "quoted" 100% o\'brien \0 \ud83d'),
    episode("calls", ("get_user", {"id": "mia_li_3668"}, {"code": "ZFA04Y", "homeTown": "São Paulo\nBrazil"})),
    said("context", "Hello", context={"tier": "platinum"}, task="task-77"),
]
FINDS = {
    "plain": ["gift card", "CARD gift", "gif", "gift_card", "ＧＩＦＴ"],  # noqa: RUF001
    "accents": ["zoe muller", "MÜLLER", "Zoe\u0308", "lodz", "hauptstrasse"],
    "russian": ["верните", "ДЕНЬГИ пожалуиста", "деньг"],
    "chinese": ["退款", "取消订单", "退款 订单", "款", "ab12345", "订单AB12345"],
    "others": ["환불", "रिफंड", "οδος", "👍"],
    "signs": ["NOT", '"quoted', "near(quoted)", "100%", "o'brien", "quoted:* & !near", "-quoted ^near", "quoted\0"],
    "calls": ["mia_li_3668", "3668", "li 3668", "fa04", "04Y", "sao paulo", "brazil", "home town", "get_user"],
    "context": ["platinum", "task-77"],
    None: ["hiddenword", "gift refund", "gift OR zoe", "*", '"', "%", "_", "\\", "words:gift", "退订", "gi", "role"],
}


@pytest.fixture
def desk(anneal):
    anneal("ingest", anneal.write("e.jsonl", EPISODES))
    return anneal


def ids(shell, query, *more):
    return [row["id"] for row in shell.json("episodes", "--containing", query, *more)]


def test_words_are_found_in_any_order_case_and_script_and_are_never_syntax(desk):
    with Workspace(desk.workspace) as workspace, workspace.reading() as tx:
        for id, queries in FINDS.items():
            for query in queries:
                found = find_episodes(tx, query, limit=9)
                assert [each.summary["id"] for each in found.episodes] == [id] * bool(id), query
                assert found.total == bool(id)
                assert all(each.excerpt.parts[1::2] for each in found.episodes), query
        [accents] = find_episodes(tx, "hauptstrasse zoe", limit=9).episodes
        assert accents.excerpt == ("User", ["", "Zoë", " Müller from Łódź lives in the ", "Hauptstraße", ""])
    assert "at most 500 characters" in desk.error("episodes", "--containing", "word " * 200)


def test_the_index_follows_a_label_and_a_longer_export(desk):
    longer = said("plain", "I would like to pay by Gift Card, please.")
    longer["messages"].append({"role": "assistant", "content": "Certainly."})
    desk("ingest", desk.write("longer.jsonl", [longer]))
    desk("label", "plain", "success")
    assert ids(desk, "certainly gift", "--outcome", "success") == ["plain"]
    assert ids(desk, "certainly gift", "--outcome", "failure") == []


def test_an_episode_with_more_words_than_an_entry_takes_is_stored_and_found_by_its_first(desk):
    desk("ingest", desk.write("long.jsonl", [said("long", "opening " + os.urandom(200_000).hex(" ", 10))]))
    assert ids(desk, "opening") == ["long"]


def test_an_id_comes_first_with_its_other_attempts_in_any_process(desk):
    desk("init", "--process", "loans")
    for command in (("propose", desk.write("p.json", CREDIT)), ("approve", "loans")):
        desk(*command, "--process", "loans")
    desk("rollout", "loans", "--percent", 100, "--process", "loans")
    with Interceptor.load(desk.workspace, process="loans") as interceptor:
        interceptor.start("T-4").finish("failure")
        interceptor.start("T-4").before_tool("lend", {"credit_score": 512})
    desk("collect", "--process", "loans")
    desk("ingest", desk.write("more.jsonl", [said("later", "As I said in T-4")]))

    first, second, mention = desk.json("episodes", "--containing", "T-4")
    assert (first["id"], first["process"], mention["id"]) == ("T-4", "loans", "later")
    assert second["id"].startswith("T-4~")
    assert (second["finished"], second["waiting"], first["waiting"]) == (False, True, False)
    assert ids(desk, second["id"]) == [second["id"], "T-4"]
    assert ids(desk, "too low 512", "--process", "loans") == [second["id"]]  # a stopped call is in no message
    with Workspace(desk.workspace) as workspace, workspace.reading() as tx:
        pages = [find_episodes(tx, "T-4", limit=2, skip=skip) for skip in (0, 2, 4)]
    assert [(page.total, len(page.episodes)) for page in pages] == [(3, 2), (3, 1), (3, 0)]


def test_an_older_workspace_and_a_restored_one_are_indexed(desk, request, monkeypatch):
    desk("export", "workspace", "backup.gz")
    with Workspace(desk.workspace) as workspace, workspace.database.transaction(write=True) as db:
        rows = [dict(row) for row in db.execute(episodes.select()).mappings()]
        metadata.drop_all(db)
        db.exec_driver_sql("DELETE FROM alembic_version")
        migrate(db, "0001")
        db.execute(processes.insert().values(name="default", is_default=True, revision=0, paused=False))
        db.execute(episodes.insert(), rows)
    assert ids(desk, "退款") == ["chinese"]

    if "ANNEAL_DATABASE_URL" in os.environ:
        request.getfixturevalue("new_postgres")()
    monkeypatch.setenv("ANNEAL_WORKSPACE", "restored")
    desk("init")
    desk("import", "workspace", "backup.gz")
    assert ids(desk, "退款") == ["chinese"]


def index_bytes(shell):
    """All of SQLite's files, or the pages of PostgreSQL's table and index."""
    if "ANNEAL_DATABASE_URL" not in os.environ:
        return b"".join(path.read_bytes() for path in shell.workspace.glob("anneal.db*"))
    with Workspace(shell.workspace) as workspace, workspace.reading() as tx:
        tx.db.exec_driver_sql("CHECKPOINT")
        read = text("SELECT pg_read_binary_file(pg_relation_filepath(CAST(:name AS REGCLASS)))")
        return b"".join(tx.db.scalar(read, {"name": name}) for name in (search.NAME, f"{search.NAME}_by_word"))


@pytest.mark.parametrize("how", ["forget", "expire"])
def test_no_byte_of_an_erased_episode_stays_in_the_index(desk, how):
    desk("ingest", desk.write("hers.jsonl", [said("hers", "I am Xqzvwkjh")]))
    desk("ingest", desk.write("his.jsonl", [said("his", "I am staying")]))
    assert b"qzvwkjh" in index_bytes(desk)
    if how == "forget":
        desk("forget", "--containing", "xqzvwkjh", "--yes")
    else:
        (desk.workspace / "settings.yaml").write_text("keep_episodes_days: 30")
        with Workspace(desk.workspace) as workspace:
            with workspace.writing() as tx:
                tx.db.execute(episodes.update().where(episodes.c.id != "his").values(stored_at="2001-01-01T00:00:00"))
            monitor.watch(workspace)
    assert b"qzvwkjh" not in index_bytes(desk)
    assert (ids(desk, "xqzvwkjh"), ids(desk, "staying")) == ([], ["his"])


def test_the_api_and_the_commands_find_the_same(anneal):
    anneal("ingest", anneal.write("e.jsonl", EPISODES))
    anneal.propose(CREDIT, CREDIT | {"id": "other", "when": "args.amount > 5", "description": "Unlike loans."})
    assert [row["id"] for row in anneal.json("patches", "--search", "Score CREDIT")] == ["loans"]
    with api_of(anneal) as api:
        found = api.send("GET", "search/episodes", params={"q": "card gift"}).json()
        assert (found["total"], found["episodes"]) == (1, anneal.json("episodes", "--containing", "card gift"))
        assert found["episodes"][0]["excerpt"] == "User: I would like to pay by Gift Card, please."
        found = api.send("GET", "search/patches", params={"q": "loans"}).json()
        assert [patch["id"] for patch in found["patches"]] == ["loans", "other"]

        alone = {"type": "escalation", "uid": "u-1", "id": "T-9", "reason": "Ask a person."}
        api.report(alone)
        [run] = api.send("GET", "search/episodes", params={"q": "T-9"}).json()["unrecorded"]
        assert (run["id"], run["reason"]) == ("T-9", "Ask a person.")
