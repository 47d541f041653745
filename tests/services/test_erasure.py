"""`forget` finds a text however it is spelled and wherever it stands, and says what it has left."""

import html
import json
import os
import unicodedata
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sqlalchemy import Text, select

from anneal import Interceptor
from anneal.features.coding import sessions
from anneal.features.repairs import queries
from anneal.features.repairs.fixes import Fix
from anneal.govern.evaluation.report import Evaluation
from anneal.model.episode import Correction
from anneal.model.events import event_from
from anneal.model.patch import Patch
from anneal.model.versions import PatchStatus, Provenance
from anneal.runtime.llm import AnswerCache
from anneal.services import erasure
from anneal.services.events import store_events
from anneal.services.sought_text import SoughtText
from anneal.services.workspace import Workspace
from anneal.store import corrections, episodes, evaluations, holdings, index_rewrite, marks, patches, search
from anneal.store.tables import metadata
from tests.builders import episode

SPELLINGS = [str, str.upper, str.title, lambda text: unicodedata.normalize("NFD", text), lambda t: t.replace(" ", "\n")]
ESCAPES = [str, json.dumps, lambda text: json.dumps([json.dumps({"a": text})]), quote, quote_plus, html.escape]
SURROUNDINGS = ["{}", "“{}”", "我叫{}请退款", "to:\t{}.", "<{}>"]
NAMES = ["josé o'neil", "straße 7", "王小明", "οδυσσεύς", "eve+1@example.com", "𠮷田"]
disguises = st.tuples(*map(st.sampled_from, (SPELLINGS, SURROUNDINGS, ESCAPES)))
GUARD = {"id": "guard", "scope": {"tool": "act"}, "when": "has(args.note)", "do": {"block": "No."}}
ASK = {"id": "ask", "scope": {"tool": "pay"}, "do": {"escalate": "Ask."}}
SERIALS = count()


def disguised(text, disguise):
    spell, around, escape = disguise
    return escape(around.format(spell(text)))


@settings(max_examples=300)
@given(st.sampled_from(NAMES), disguises, st.booleans())
def test_a_text_is_found_in_any_disguise(name, disguise, only_ascii):
    stored = json.dumps({"said": disguised(name, disguise)}, ensure_ascii=only_ascii)
    assert [other for other in NAMES if SoughtText(other).found_in_stored(stored)] == [name]


@pytest.mark.parametrize(
    ("text", "stored", "found"),
    [
        ("eve@example.com", "steve@example.com", False),
        ("Max", '{"max_price": 1}', False),
        ("ZF4Y", "invoice_zf4y.pdf", True),
        ("Zoe", "Zoë", None),
        ("o'neil", "O\u2019Neil", True),
        ("ismail", "İSMAİL", True),
        ("ann", "\uff21\uff4e\u200b\uff4e", True),
        ("4242", '{"id": 4242}', True),
    ],
)
def test_what_counts_as_the_same_word(text, stored, found):
    assert SoughtText(text).found_in_stored(stored) is found


def test_forget_knows_every_table_and_text_column():
    """A new one needs its entry in `holdings.COLUMNS`. If it is to be erased, `plant` must put a text in it."""
    listed = {name: sorted(" ".join(columns).split()) for name, columns in holdings.COLUMNS.items()}
    tables = metadata.tables.items()
    assert listed == {name: sorted(c.name for c in table.c if isinstance(c.type, Text)) for name, table in tables}


def plant(shell, new):
    """Put a text, from `new()`, in each place where a customer's can come to stand."""
    id = f"plain{next(SERIALS)}"
    with Interceptor.load(shell.workspace) as agent:
        runs = [agent.start(f"{id}-{number}") for number in range(7)]
        runs[0].before_tool("act", {"note": new()})
        runs[1].escalate(new())
        runs[2].after_tool("look", {}, {new(): 1})
        runs[3].before_tool("pay", {"to": new()})
        runs[4].deny(runs[4].before_tool("pay", {}).approval, by="ann", reason=new())
        runs[5].finish(metrics={new(): 1})
        runs[6].update_context({"name": new()})
        history = [{"role": "user", "content": new()}, {"role": "assistant", "content": "Hello"}]
        runs += [agent.start(f"{id}-legs", messages=history), agent.start(new())]
        runs[-1].before_tool("pay", {})
        for run in runs:
            run.finish()
        agent.report(new(), "success")
    shell("ingest", shell.write("e.jsonl", [episode(id, ("look", {})), episode(f"{id}-task", task=new())]))
    with Workspace(shell.workspace) as workspace, workspace.writing() as tx:
        plant_rows(tx, id, new)
    AnswerCache(shell.workspace).put(id, new())
    sessions.SessionLog(shell.workspace, id).note("said", text=new())
    sessions.overhear(shell.workspace, id, new())
    for name in ("evaluations/a.jsonl", "repairs/open/a.json", "spool/default/.cut-off.tmp"):
        (path := shell.workspace / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps([new()]))


def plant_rows(tx, id, new):
    origin = Provenance(episodes=[new()], alternatives=[new()], note=new(), quotes=[new()])
    version = patches.add(tx, Patch.of(GUARD | {"id": id}), origin, PatchStatus.DRAFT)
    patches.set_assessment(tx, version, {"flips": [new()]})
    evaluations.add(tx, version, asdict(Evaluation({"with": {new(): ["failed"], "other": [None]}})), "worse")
    marks.put(tx, version, new(), "0", True)
    corrections.add(tx, Correction.of({"wrong": id, "step": 0, "note": new()}))
    judged = corrections.add(tx, Correction.of({"wrong": id, "right": id}))
    corrections.set_verdict(tx, judged, {"covered_by": [], "text": new()})
    experience = queries.add(tx, id, "shape")
    for number, problem in enumerate(("It fails", new())):
        queries.add_fix(tx, experience, f"{id}-{number}", asdict(Fix("commit", "c", problem, "", [])), "")
    queries.record_use(tx, id, pitfalls=[new()])
    queries.set_doubt(tx, experience, new())
    call = {"time": 1, "approval": f"ap-{next(SERIALS):024}", "tool": "pay"}
    events = [
        {"type": "status", "name": new(), "time": 1, "revision": 0, "dropped": 0},
        {"type": "escalation", "uid": new(), "id": f"{id}-lost", "run": new(), **call},
        {"type": "run", "uid": new(), "length": 1, "episode": episode(f"{id}-sent")},
    ]
    store_events(tx, list(map(event_from, events)))


def stored_bytes(shell):
    """Of all files, and on PostgreSQL of all rows."""
    content = b"".join(path.read_bytes() for path in shell.workspace.rglob("*") if path.is_file())
    if "ANNEAL_DATABASE_URL" in os.environ:
        with reading(shell) as tx:
            content += repr([tx.db.execute(select(table)).all() for table in metadata.sorted_tables]).encode()
            content += repr(tx.db.exec_driver_sql(f"TABLE {search.NAME}").all()).encode()
    return content.lower()


@contextmanager
def reading(shell):
    with Workspace(shell.workspace) as workspace, workspace.reading() as tx:
        yield tx


def test_no_byte_is_left_of_a_text_that_was_planted_everywhere(bare):
    bare("init")
    bare.release(GUARD, ASK)
    plant(bare, lambda: f"bystander {next(SERIALS)}")
    bare("collect")

    @settings(max_examples=3, database=None, phases=[Phase.generate])
    @given(st.sampled_from(NAMES), st.randoms(use_true_random=False))
    def check(name, random):
        def new():
            disguise = map(random.choice, (SPELLINGS[:4], SURROUNDINGS[:3], ESCAPES))
            return f"{disguised(f'{name} qzxjv', disguise)} {next(SERIALS)}"

        plant(bare, new)
        bare("collect")
        with reading(bare) as tx:
            rows = list(holdings.holding(tx.db, lambda text: "qzxjv" in text.lower() or None))
        erased = {(table, column) for table, columns in holdings.COLUMNS.items() for column in columns.erased.split()}
        assert {(row.table, column) for row in rows for column in row.columns} == erased
        assert bare.json("forget", "--containing", f"{name} qzxjv", "--yes")["still_in"] == []
        assert b"qzxjv" not in stored_bytes(bare)

    def bystanders():
        with reading(bare) as tx:
            return list(holdings.holding(tx.db, lambda text: "bystander" in text or None))

    before = bystanders()
    check()
    assert bystanders() == before
    assert bare.json("audit", "--verify")["ok"]
    with reading(bare) as tx:
        results = Evaluation(**evaluations.latest(tx, patches.having(tx)[-1])).arms["with"]
    assert list(results.values()) == [["failed"], [None]]


def test_it_says_what_it_cannot_erase_and_where_else_to_look(anneal):
    anneal.release(GUARD | {"when": "args.note == 'Ann Lee'"})
    anneal("rollback", "guard", "--reason", "ann lee complained")
    anneal.write(".anneal/notes.txt", "Ask ANN LEE")
    file = anneal.write("e.jsonl", [episode("hers", task="Ann Lee"), episode("other", task="Joann Leeds")])
    anneal("ingest", file)
    anneal("ingest", file, "--process", "sales")
    entry = anneal.json("audit")[-1]["seq"]
    kept = ["guard@1", f"audit entry {entry}", "the file notes.txt"]
    found = anneal.json("forget", "--containing", "Ann Lee")
    assert (found["ids"], found["still_in"], found["other_processes"]) == (["hers"], kept, {"sales": 1})
    said = " ".join(anneal("forget", "--containing", "Ann Lee", "--yes").stdout.split())
    assert all(part in said for part in ("; ".join(kept), "--process sales", "in 1 other episode"))
    assert anneal.json("forget", "--containing", "Ann Lee", "--inside-words", "--yes")["episodes"] == 1
    assert len(anneal.json("episodes", "--process", "sales")) == 2


def test_a_customers_calls_leave_assessments_and_repairs_and_other_mentions_are_reported(anneal):
    hers = episode("qzxjv", ("act", {"note": "qzxjv"}), context={"customer": 4242}, outcome="success")
    anneal("ingest", anneal.write("e.jsonl", [hers, episode("his", ("pay", {"amount": 4242}))]))
    anneal.propose(GUARD)
    with Workspace(anneal.workspace) as workspace, workspace.writing() as tx:
        assert "qzxjv" in json.dumps(patches.find(tx, "guard").assessment)
        queries.add_fix(tx, queries.add(tx, "e", "shape"), "f", asdict(Fix("episode", "qzxjv", "qzxjv", "", [])), "")
    gone = anneal.json("forget", "customer=4242", "--yes")
    assert (gone["episodes"], gone["still_in"]) == (1, ["1 episode"])
    assert b"qzxjv" not in stored_bytes(anneal)
    assert anneal.json("repair", "list") == []
    assert anneal.json("show", "guard")["status"] == "pending"


def test_other_writers_get_their_turn_and_a_cut_erasure_can_be_finished(anneal, monkeypatch):
    anneal("ingest", anneal.write("e.jsonl", [episode(f"e{number}", task="qzxjv") for number in range(120)]))
    erase, sizes = erasure.erasure.erase, []

    def cut(tx, ids):
        sizes.append(len(ids))
        if len(sizes) == 2:
            raise KeyboardInterrupt
        return erase(tx, ids)

    monkeypatch.setattr(erasure.erasure, "erase", cut)
    anneal("forget", "--containing", "qzxjv", "--yes", exit=130)
    assert anneal.json("forget", "--containing", "qzxjv", "--yes")["episodes"] == 120 - erasure.ROWS_PER_TURN
    assert max(sizes) == erasure.ROWS_PER_TURN
    assert b"qzxjv" not in stored_bytes(anneal)


@pytest.mark.parametrize("bare", ["postgres"], indirect=True)
def test_postgres_swaps_in_an_index_with_what_was_written_meanwhile(bare, monkeypatch):
    bare("init")
    bare("ingest", bare.write("e.jsonl", [episode("changed", task="before"), episode("gone", task="before")]))
    swap = index_rewrite._swap

    def after_other_writes(db):
        tx = erasure.WorkspaceTransaction(db, "default", "", bare.workspace, workspace.settings, None)
        episodes.overwrite(tx, episode("changed", task="afterwards"))
        erasure.erasure.erase(tx, ["gone"])
        store_events(
            tx, [event_from({"type": "run", "uid": "u", "length": 1, "episode": episode("new", task="afterwards")})]
        )
        swap(db)

    with Workspace(bare.workspace) as workspace:
        with workspace.reading() as tx:
            episodes.get(tx, "gone")
            assert not index_rewrite.rewrite(workspace.database, patience=0)
        assert index_rewrite.rewrite(workspace.database, patience=30)
        monkeypatch.setattr(index_rewrite, "_swap", after_other_writes)
        assert index_rewrite.rewrite(workspace.database, patience=30)
    found = [{row["id"] for row in bare.json("episodes", "--containing", word)} for word in ("before", "afterwards")]
    assert found == [set(), {"changed", "new"}]


def test_forgetting_the_expired_says_so_if_nothing_can_expire(anneal):
    assert "has no keep_episodes_days" in anneal("forget", "--expired", "--yes").stderr
    anneal.write(".anneal/settings.yaml", "keep_episodes_days: 30")
    assert not anneal("forget", "--expired", "--yes").stderr
