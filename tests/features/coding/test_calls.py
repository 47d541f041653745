"""Tool calls as rules judge them, on a real disk, under rules as the first release stored them."""

import json
import shutil
import subprocess

import pytest

from anneal import Interceptor
from anneal.features.coding.calls import judged_calls
from anneal.features.coding.folders import root_of

TOOLS = ["Bash", "Edit", "Write"]


def protecting(pattern):
    when = f'glob(args.file_path, "{pattern}") or writes(args.command, "{pattern}")'
    return {"id": "protect", "scope": {"tool": TOOLS}, "when": when, "if_unknown": "skip", "do": {"block": "no"}}


def on_bash(when):
    return {"id": "rule", "scope": {"tool": "Bash"}, "when": when, "do": {"block": "no"}}


def git(folder, *arguments):
    identity = ["-c", "user.name=tester", "-c", "user.email=tester@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    # A folder above the project has the protected name too.
    root = tmp_path_factory.mktemp("calls").resolve() / "migrations/project"
    for name in ("db/migrations/001.py", "src/a.py", "build/a.o", "../scratch/migrations/a.py"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("1\n")
    (root / "fix.diff").write_text("--- a/db/migrations/001.py\n+++ b/db/migrations/001.py\n@@ -1 +1 @@\n-1\n+2\n")
    (root / "link").symlink_to("db/migrations")
    git(root, "init", "-b", "main")
    git(root, "add", ".")
    git(root, "commit", "-m", "first")
    git(root, "worktree", "add", "-b", "side", "../side")
    (root / ".env").write_text("")
    return root


@pytest.fixture
def refused(root, monkeypatch):
    monkeypatch.setenv("HOME", str(root.parent))

    def judge(patch, tool="Bash", cwd=".", **sent):
        run = Interceptor.from_patches([patch]).start("run")
        # Through JSON, as a recorded call is replayed.
        calls = judged_calls(tool, sent, root / cwd, root)
        return any(run.before_tool(call.tool, json.dumps(call.args)).kind == "block" for call in calls)

    return judge


CHANGING = """
cp -t db/migrations src/a.py;; cp src/a.py db/migrations;; cp -r ../scratch/migrations src;; cp -r ../scratch/. src
mv db old;; install -m 644 src/a.py db/migrations/;; rm -r db;; rm -rf *;; rm -rf ..;; rm db/mig*/*.py;; rm link/001.py
git checkout HEAD~1 -- db;; git checkout .;; git restore db/migrations;; git clean -fd;; git -C db rm -r migrations
git mv db/migrations old;; git reset --hard;; git apply fix.diff;; patch -p1 < fix.diff;; git checkout -- '*.py'
find db -name '*.py' -delete;; find . -name 001.py -exec rm {} +;; find db -type f | xargs sed -i s/1/2/
tar xf a.tar -C db/migrations;; unzip a.zip -d db/migrations;; curl -sSLo db/migrations/a u;; wget -O link/a u
sort -o db/migrations/001.py a;; prettier --write db/migrations;; black link/001.py;; chmod -R 600 db
echo > $PWD/db/migrations/a;; touch ~/project/db/migrations/a;; d=db/migrations; rm "$d"/001.py;; rm db/{a,migrations}/x
for f in db/*/*.py; do sed -i '' s/1/2/ $f; done;; { ls; } > link/a;; perl -pi -e s/1/2/ link/001.py
rsync -a src/ db/migrations;; cd "$(git rev-parse --show-toplevel)/link" && touch a;; rm ../side/db/migrations/001.py
"""
HARMLESS = """
cp db/migrations/001.py /tmp;; cp -t src db/migrations/001.py;; sed -n 1p db/migrations/001.py;; rm -rf build src
sed -i s/migrations/x/ src/a.py;; sed -i -e /migrations/d src/a.py;; chmod --reference db/migrations/001.py src/a.py
cp src/a.py db;; rm link;; rm -rf ../scratch;; touch ../scratch/migrations/b;; cd .. && rm -r scratch/migrations
git checkout migrations;; git checkout -b migrations;; git restore --staged db;; git clean -n;; git diff db/migrations
find . -name '*.o' -delete;; find db -name '*.py' | xargs cat;; tar czf a.tgz db/migrations;; tar tf link/a.tar
black --check db/migrations;; prettier db/migrations;; ruff format .;; git apply --check fix.diff;; rm *.diff
touch -r db/migrations/001.py a;; ln -s db/migrations/001.py a;; curl u/migrations/a;; echo 'rm -r db' > notes
"""


def lines(table):
    return [line.strip() for row in table.strip().split("\n") for line in row.split(";;")]


@pytest.mark.parametrize("pattern", ["migrations/", "./db/migrations"])
def test_a_path_rule_covers_what_changes_the_path_and_nothing_else(refused, pattern):
    changing = [line for line in lines(CHANGING) if pattern == "migrations/" or "scratch" not in line]
    assert [line for line in changing if not refused(protecting(pattern), command=line)] == []
    assert [line for line in lines(HARMLESS) if refused(protecting(pattern), command=line)] == []


def test_paths_are_resolved_from_the_folder_of_the_event(refused, root):
    rule = protecting("./db/migrations")
    for cwd in ("db/migrations", "link", "../side/db/migrations"):
        assert refused(rule, cwd=cwd, command="sed -i s/1/2/ 001.py")
        assert refused(rule, "Edit", cwd, file_path="001.py")
        assert not refused(rule, cwd=cwd, command="touch ../a")
    assert refused(rule, "Write", file_path=str(root.parent / "side/db/migrations/new.py"))
    assert refused(protecting("link/"), "Write", file_path="link/new.py")


def test_only_an_absolute_pattern_reaches_outside_the_project(refused, root):
    outside = root.parent / "scratch/migrations"
    for pattern, answer in (("migrations/", False), (str(outside), True), ("~/scratch", True)):
        assert refused(protecting(pattern), "Write", file_path=str(outside / "a.py")) is answer
        assert refused(protecting(pattern), cwd=outside, command="rm a.py") is answer


def test_a_worktree_has_its_own_root_and_branch(refused, root):
    assert root_of(root.parent / "side/src", root) == str(root.parent / "side")
    assert root_of(root.parent / "side/db/migrations", root / "db") == str(root.parent / "side/db")
    assert root_of(root.parent / "scratch", root) == str(root)
    rule = on_bash('pushes_to(args.command, "main")')
    assert refused(rule, command="git push")
    assert not refused(rule, cwd="../side", command="git push")


def test_staging_a_folder_stages_what_is_new_in_it(refused):
    rule = on_bash('stages(args.command, ".env")')
    assert refused(rule, command="git add . && git commit -m a")
    assert refused(rule, cwd="src", command="git add -A")
    assert not refused(rule, cwd="src", command="git add . && git commit -am a")
    assert refused(rule, command="git add . && git commit -m a && git rm --cached .env")
    for line in ("git add -A && git reset .env && git commit", "git add . ':!.env'", "git add .; git restore -S ."):
        assert not refused(rule, command=line), line


def test_a_call_is_judged_the_same_once_its_files_are_gone(tmp_path):
    (tmp_path / "db/migrations").mkdir(parents=True)
    (call,) = judged_calls("Bash", {"command": "rm -r db"}, tmp_path, tmp_path)
    shutil.rmtree(tmp_path / "db")
    run = Interceptor.from_patches([protecting("migrations/")]).start("run")
    assert run.before_tool("Bash", call.args).kind == "block"
    assert run.before_tool("Bash", call.args | {"command": "ls db"}).kind == "allow"  # as after a rewrite


POWERSHELL_CHANGING = r"""
Remove-Item -Recurse -Force db;; ri -r .\db\migrations;; Set-Content -Path db\migrations\a -Value 1;; del a, link\001.py
'x' | Out-File -Encoding utf8 "db\migrations\a b";; Copy-Item src\a.py -Destination db\migrations;; echo 1 >> link\a
Set-Location db; New-Item -ItemType File migrations\a;; $p = 'db\migrations'; Add-Content "$p\a" 1
if (Test-Path db) { Move-Item db old };; Get-ChildItem db -Recurse -Filter *.py | Remove-Item;; cmd /c "rd /s /q db"
Rename-Item db\migrations old;; iwr u -OutFile link\a;; [IO.File]::WriteAllText("db\migrations\a", "x")
"""
POWERSHELL_HARMLESS = r"""
Get-Content db\migrations\001.py;; Copy-Item db\migrations\001.py src;; Set-Content a -Value db\migrations
Remove-Item db -Recurse -WhatIf;; Write-Host 'Remove-Item -r db; it''s';; ls db 2>$null # ; rm -r db
"""


def test_other_tools_that_run_commands_are_judged_as_bash(refused):
    rule = protecting("migrations/")
    assert [line for line in lines(POWERSHELL_CHANGING) if not refused(rule, "PowerShell", command=line)] == []
    assert [line for line in lines(POWERSHELL_HARMLESS) if refused(rule, "PowerShell", command=line)] == []
    rule = on_bash('runs(args.command, "pip install")')
    assert refused(rule, "Monitor", command="pip install a | grep b", description="", timeout_ms=1)
    for line in (r'& "C:\Program Files\pip.exe" install a', "$a = PIP `\n install a", "iex 'pip install a'"):
        assert refused(rule, "PowerShell", command=line), line
    assert refused(rule, "PowerShell", command="Start-Process pip -ArgumentList 'install','a' -Wait")
    assert not refused(rule, "PowerShell", command="git commit -m @'\npip install\n'@")


def test_an_mcp_tool_that_writes_a_file_is_judged_as_write(refused):
    rule = protecting("migrations/")
    assert refused(rule, "mcp__files__write_file", path="db/migrations/a", content="")
    assert refused(rule, "mcp__files__move_file", source="db/migrations/001.py", destination="a")
    assert not refused(rule, "mcp__files__read_file", path="db/migrations/001.py")
    assert not refused(rule, "mcp__hub__create_or_update_file", repo="other", path="db/migrations/a")


def test_a_rewrite_goes_back_in_the_form_of_the_tool(root):
    def sent_back(tool, sent, **changes):
        call = judged_calls(tool, sent, root / "src", root)[-1]
        return call.sent_back(call.args | {name: change(call.args.get(name)) for name, change in changes.items()})

    longer = sent_back("PowerShell", {"command": r"Remove-Item a\b"}, command=lambda old: f"{old} -WhatIf")
    assert longer == {"command": r"Remove-Item a\b -WhatIf"}
    assert sent_back("Edit", {"file_path": "a.py"}, replace_all=lambda _: True) == {
        "file_path": "a.py",
        "replace_all": True,
    }
    moved = sent_back("mcp__files__write_file", {"path": "a.py"}, file_path=lambda old: f"{old}.new")
    assert moved == {"path": f"{root}/src/a.py.new"}


def test_a_folder_too_large_to_list_still_covers_what_a_rule_spells_out(refused, monkeypatch):
    monkeypatch.setattr("anneal.features.coding.lookup.MAX_LISTED", 2)
    assert refused(protecting("db/migrations/001.py"), command="rm -r .")
    assert not refused(protecting("db/migrations/001.py"), command="rm -r src")


def test_git_is_not_asked_what_is_staged_unless_a_rule_cares(root):
    (call,) = judged_calls("Bash", {"command": "git add ."}, root, root, lambda: False)
    assert "stages" not in call.args["place"]


def test_a_name_that_no_file_can_have_is_still_judged(refused):
    for name in ("\ud800", "x" * 300):
        assert refused(protecting("migrations/"), "Write", file_path=f"db/migrations/{name}")
        assert refused(protecting("migrations/"), command=f"rm -r db/migrations/{name}/a")
