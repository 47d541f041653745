"""How long a hook's process takes with 200 rules, in a git repository of 2,000 files: python benchmarks/hook.py"""

import json
import os
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from anneal.features.coding.chat.compiler import read
from anneal.features.coding.claude_code import Hook
from anneal.services.settings import ChatSettings
from anneal.services.workspace import Workspace
from anneal.store import patches

RULES, FILES, EDITED, EARLIER_CALLS, REPEATS = 200, 2000, 10, 200, 15
FORMS = (
    *("never run `tool{} deploy`", "use `new{0}` rather than `npm old{0}`", "never run `git push remote{}`"),
    *("do not touch private{}/", "leave no `*.tmp{}` files", "never add `MARK{}`", "never call legacy{}()"),
    *("don't push to the `release{}` branch", "don't commit `secret{}.env`", "run `make check{}` before committing"),
)
CALL = {"tool_name": "Bash", "tool_input": {"command": "cd src && sudo env A=1 tool0 deploy | tee out"}}
EVENTS = {
    "UserPromptSubmit": ({"prompt": "Add a flag, and never use sudo."}, "standing rules"),
    "PreToolUse": (CALL, "deny"),
    "PostToolUse": (CALL | {"tool_response": {}}, ""),
    "Stop": ({"stop_hook_active": False, "last_assistant_message": "Done."}, "left.tmp0"),
}


def prepare(root: Path) -> None:
    for number in range(FILES):
        (folder := root / f"src/part{number % 40}").mkdir(parents=True, exist_ok=True)
        (folder / f"file{number}.py").write_text("value = compute(1)\n" * 100)
    for command in ("init", "add .", "-c user.name=a -c user.email=a@example.com commit -m start"):
        subprocess.run(["git", *command.split()], cwd=root, check=True, capture_output=True)
    rules = read(
        [form.format(number) for number in range(RULES // len(FORMS)) for form in FORMS], ChatSettings()
    ).rules[:RULES]
    assert len(rules) == RULES and all(rule.check.kind != "hint" for rule in rules)
    with Workspace(root / ".anneal", create=True, private=True) as workspace, workspace.writing() as tx:
        for rule in rules:
            version = patches.add(tx, rule.patch, patches.Provenance())
            patches.move(tx, patches.move(tx, version, "approved"), "active", 100)


def work(root: Path) -> None:
    (root / "left.tmp0").touch()
    for number in range(EDITED):
        (root / f"src/part{number}/file{number}.py").write_text("value = compute(1)\n" * 100 + "other = call(2)\n" * 20)


def earlier_calls(root: Path, session: str) -> None:
    """A session that has gone on for a while, with calls that no rule is about."""
    for number in range(EARLIER_CALLS):
        call = {"session_id": session, "tool_name": "Bash", "tool_input": {"command": f"cat src/part0/file{number}.py"}}
        for name in ("PreToolUse", "PostToolUse"):
            event = call | {"hook_event_name": name, "tool_response": {"stdout": "value = compute(1)\n" * 100}}
            Hook(event, root, root / ".anneal").answer()


def timed(root: Path, event: str, expected: str, *, resident: bool) -> float:
    """Milliseconds on the clock. Bytecode is cached, as in any installation."""
    own = {"HOME": str(root), "PATH": os.environ["PATH"], "PYTHONPYCACHEPREFIX": str(root / ".anneal/bytecode")}
    own |= {"CLAUDE_PROJECT_DIR": str(root), "ANNEAL_HOOK_RESIDENT": str(int(resident))}
    command, start = [sys.executable, "-P", "-m", "anneal", "hook", "run"], time.perf_counter()
    done = subprocess.run(command, input=event, capture_output=True, text=True, env=own, check=True)
    assert expected in done.stdout, (event, done.stdout)
    return (time.perf_counter() - start) * 1000


def main() -> None:
    times: dict[tuple[str, bool], list[float]] = {}
    with TemporaryDirectory() as folder:
        prepare(root := Path(folder))
        for resident in (True, False):
            earlier_calls(root, str(resident))
        for _ in range(REPEATS + 1):
            for resident, (name, (fields, expected)) in product((True, False), EVENTS.items()):
                event = json.dumps({"hook_event_name": name, "session_id": str(resident), "cwd": folder} | fields)
                times.setdefault((name, resident), []).append(timed(root, event, expected, resident=resident))
                if name == "UserPromptSubmit":
                    work(root)
    print(f"{RULES} rules; medians of {REPEATS}; {os.cpu_count()} cores at load {os.getloadavg()[0]:.1f}")
    for name in EVENTS:
        usual, alone = (times[name, resident][1:] for resident in (True, False))
        print(f"{name:18} {median(usual):4.0f} ms (slowest {max(usual):.0f}); alone {median(alone):4.0f} ms")


if __name__ == "__main__":
    main()
