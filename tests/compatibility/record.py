"""Record what a release of ANNEAL writes and decides, as data for `tests/test_compatibility.py`.

Run it in a checkout of that release, so that the release is what gets imported:

    PYTHONPATH=. python PATH/TO/record.py PATH/TO/tests/compatibility/COMMIT

A recording stands for users' files, so it is never edited. The keys in it were made for it, and protect nothing.
"""

import json
import os
import pkgutil
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path
from unittest import mock

from anneal import Interceptor, adapters

LEARNED = "assign-ticket-set-group-b"
LISTINGS = ["episodes", "episodes T-41", "episodes T-42", "corrections", "patches --all", "graph show", "audit"]
CONTEXTS = [
    {"tier": "VIP", "amount": 80, "category": "delivery"},
    {"tier": "basic", "amount": 700, "category": "billing"},
    {"tier": "basic", "amount": 60000, "category": "account"},
    {},
]


def decide(run, ticket):
    decision = run.before_tool("assign_ticket", {"ticket": ticket, "group": "A"})
    return [decision.kind, decision.tool, decision.args, decision.reason, list(decision.patches)]


def decisions(interceptor):
    """For each context, the decision before a look-up and after one. The run ids fall into both arms of the canary."""
    found = []
    for number, context in enumerate(CONTEXTS * 3):
        run = interceptor.start(f"run-{number}", context=context)
        found.append(decide(run, "T-1"))
        run.after_tool("get_ticket", {"ticket": "T-2"}, {"status": "open"})
        found.append(decide(run, "T-2"))
    return found


def anneal(*words):
    command = [sys.executable, "-m", "anneal", *map(str, words), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def release(file, id, *stage):
    anneal("propose", file)
    anneal("approve", id)
    anneal("rollout", id, *stage, "--yes")


def written(id, do):
    patch = {"id": id, "scope": {"tool": "request_review"}, "do": do}
    Path("patch.json").write_text(json.dumps(patch))
    return "patch.json"


def build_workspace(source):
    anneal("init")
    anneal("graph", "load", source / "graph_schemas/support.yaml")
    anneal("ingest", source / "examples/tickets.jsonl")
    anneal("correct", "T-41", "--step", 1, "--instead", 'assign_ticket(ticket="T-41", group="B")', "--note", "VIP")
    anneal("learn")
    anneal("approve", LEARNED)
    anneal("rollout", LEARNED, "--percent", 100)
    release(source / "patches/read-before-assigning.yaml", "read-before-assigning", "--percent", 50)
    release(source / "patches/flat-form.json", "very-large-to-a-person", "--percent", 100)
    release(written("watched", {"block": "No reviews."}), "watched", "--shadow")
    for id, ending in (("withdrawn", "rollback"), ("outdated", "retire")):
        release(written(id, {"hint": f"This hint is {id}."}), id, "--percent", 100)
        anneal(ending, id, "--yes")
    anneal("propose", written("waiting", {"hint": "Be brief."}))
    anneal("propose", written("waiting", {"hint": "Be very brief."}))
    anneal("propose", source / "patches/billing-to-finance.yaml")
    anneal("reject", "billing-to-finance", "--reason", "It conflicts.")


def record(source, target):
    build_workspace(source)
    with mock.patch("socket.gethostname", return_value="agent-host"), Interceptor.load(".anneal") as interceptor:
        run = interceptor.start("T-42", context=CONTEXTS[0])
        run.after_tool("get_ticket", {"ticket": "T-42"}, {"status": "open"})
        decide(run, "T-42")
        run.after_tool("assign_ticket", {"ticket": "T-42", "group": "B"}, "assigned")
        run.finish(outcome="success")
    anneal("collect")
    anneal("export", "patches", "exported")

    with Interceptor.load(".anneal", record=False) as interceptor:
        run = interceptor.start("T-43", context=CONTEXTS[0])
        run.after_tool("get_ticket", {"ticket": "T-43"}, {"status": "closed"})
        (target / "saved-run.json").write_text(run.save())
        restored = interceptor.restore(run.save())
        expected = {"decisions": decisions(interceptor), "restored": decide(restored, "T-43")}
    expected["listings"] = {command: anneal(*command.split()) for command in LISTINGS}
    expected["modules"] = [module.name for module in pkgutil.iter_modules(adapters.__path__, "anneal.adapters.")]
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in expected.items())
    (target / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

    with closing(sqlite3.connect(".anneal/anneal.db")) as database:
        (target / "database.sql").write_text("\n".join(database.iterdump()) + "\n")
    shutil.copytree(".anneal", target / "workspace", ignore=shutil.ignore_patterns("anneal.db*", "spool"))
    shutil.copytree("exported", target / "exported")


if __name__ == "__main__":
    source, target = Path.cwd(), Path(sys.argv[1]).resolve()
    target.mkdir()
    os.environ.update(ANNEAL_USER="reviewer", PYTHONPATH=str(source))
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        record(source, target)
