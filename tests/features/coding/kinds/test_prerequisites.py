import pytest


@pytest.mark.parametrize(("tool", "args"), [("Read", {"file_path": "db.md"}), ("Bash", {"command": "cat db.md"})])
def test_an_edit_waits_until_the_file_has_been_read(ruled, tool, args):
    ruled.commit({"db.md": "Notes\n", "db/a.sql": "\n"})
    ruled.enforce("read_first", "db.md", "db/")
    assert ruled.permission("Edit", file_path="db/a.sql") == "deny"
    assert ruled.permission("Edit", file_path="app.py") is None
    ruled.judges(["echo x > db/a.sql"], ["ls db", "cat db.md"])
    ruled.hook("PostToolUse", tool_name=tool, tool_input=args, tool_response={})
    ruled.hook("UserPromptSubmit", prompt="go on")
    assert ruled.permission("Edit", file_path="db/a.sql") is None


def test_only_a_file_that_is_there_holds_up_edits_and_only_the_project_s(ruled):
    ruled.enforce("read_first", "plan.md")
    assert ruled.permission("Edit", file_path="app.py") is None
    ruled.write({"plan.md": "Notes\n"})
    assert ruled.permission("Edit", file_path="app.py") == "deny"
    assert ruled.permission("Write", file_path=str(ruled.root.parent / "scratch.txt")) is None


def test_a_command_runs_only_on_its_branch(ruled):
    ruled.enforce("only_on_branch", "make ship", "main")
    ruled.judges([], ["make ship"])
    ruled.sh("git switch -c topic")
    ruled.judges(["make ship"], ["make test", "git switch main && make ship"])
