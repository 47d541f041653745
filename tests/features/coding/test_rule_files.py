import pytest

from anneal.features.coding import commands

RULES = """# Shop

This is a web shop.

- Never use `sudo`
- Keep functions short
- Never run `curl`
"""


def tell(repo, text, *flags, name="CLAUDE.md"):
    if text is not None:
        repo.write(name, text)
    return repo.anneal.json("tell", "--file", name, *flags)


def column(told, name):
    return [rule[name] for rule in told["rules"]]


def press(monkeypatch, keys):
    waiting = list(keys)
    monkeypatch.setattr(commands, "_has_keyboard", lambda: True)
    monkeypatch.setattr("typer.getchar", lambda: waiting.pop(0))
    return waiting


def test_each_rule_is_reported_with_its_line_and_waits_for_a_yes(repo):
    told = tell(repo, RULES)
    assert [(r["file"], r["line"], r["kind"], r["checked"], r["status"]) for r in told["rules"]] == [
        ("CLAUDE.md", 5, "never_run", True, "pending"),
        ("CLAUDE.md", 6, "hint", False, "pending"),
        ("CLAUDE.md", 7, "never_run", True, "pending"),
    ]
    assert repo.permission(command="sudo ls") is None
    said = repo.anneal("tell", "--file", "CLAUDE.md", "--description", "--yes").stdout
    for line in ("3  text   This is a web shop.", "6  hint   Keep functions short", "3 rules: 2 checks and 1 hint"):
        assert line in said
    assert repo.permission(command="sudo ls") == "deny"


def test_a_lead_in_is_no_check_by_itself(repo):
    told = tell(repo, "Before committing, run:\n\n```sh\nmake lint\n```\n\n## Never\n\n- Do not guess")
    assert [(rule["line"], rule["kind"], rule["words"]) for rule in told["rules"]] == [
        (4, "run_before", "Before committing, run: `make lint`"),
        (9, "hint", "Do not guess"),
    ]


def test_it_follows_the_file(repo):
    first = tell(repo, RULES, "--yes")
    log = repo.anneal.json("audit")
    again = tell(repo, None, "--yes")
    assert (column(again, "change"), column(again, "support")) == (["unchanged"] * 3, [1] * 3)
    assert repo.anneal.json("audit") == log

    changed = "\n" + RULES.replace("`curl`", "`wget`").replace("- Keep functions short\n", "")
    told = tell(repo, changed)
    assert (column(told, "change"), column(told, "version")) == (["unchanged", "changed"], [1, 1])
    assert told["rules"][1]["supersedes"] == [first["rules"][2]["id"]]
    assert [rule["status"] for rule in told["removed"]] == ["active"] * 2
    assert (repo.permission(command="curl x"), repo.permission(command="wget x")) == ("deny", None)
    assert "CLAUDE.md:6" in repo.anneal("show", first["rules"][0]["id"]).stdout
    assert repo.anneal.json("show", first["rules"][0]["id"])["provenance"]["line"] == 6

    assert [rule["status"] for rule in tell(repo, None, "--yes")["removed"]] == ["retired"] * 2
    assert (repo.permission(command="curl x"), repo.permission(command="wget x")) == (None, "deny")
    tell(repo, changed + "- Never run `curl`\n", "--yes")
    assert (repo.permission(command="curl x"), repo.permission(command="wget x")) == ("deny", "deny")
    assert set(column(tell(repo, None), "change")) == {"unchanged"}


def test_a_rule_stays_while_chat_or_another_file_has_it(repo):
    tell(repo, RULES, "--yes")
    repo.tell("never use sudo")
    assert column(tell(repo, "Don't run `curl`.", "--yes", name="AGENTS.md"), "support") == [2]
    (repo.root / "CLAUDE.md").unlink()
    assert [rule["words"] for rule in tell(repo, None, "--yes")["removed"]] == ["Keep functions short"]
    assert (repo.permission(command="sudo ls"), repo.permission(command="curl x")) == ("deny", "deny")
    tell(repo, "", "--yes", name="AGENTS.md")
    assert (repo.permission(command="sudo ls"), repo.permission(command="curl x")) == ("deny", None)


def test_an_import_that_is_dropped_takes_its_rules_along(repo):
    repo.write("docs/git.md", "Never use sudo.")
    assert column(tell(repo, "@docs/git.md", "--yes"), "file") == ["docs/git.md"]
    tell(repo, "", "--yes")
    assert repo.permission(command="sudo ls") is None


def test_what_a_person_took_out_stays_out(repo, monkeypatch):
    repo.write("CLAUDE.md", RULES)
    left = press(monkeypatch, "onxy")
    repo.anneal("tell", "--file", "CLAUDE.md")
    told = tell(repo, None)
    assert (left, column(told, "status")) == ([], ["rejected", "pending", "active"])
    repo.anneal("retire", told["rules"][2]["id"])
    assert column(tell(repo, "\n" + RULES, "--yes"), "status") == ["rejected", "active", "retired"]


def test_a_command_that_anneal_would_run_needs_a_decision_of_its_own(repo, monkeypatch):
    told = tell(repo, "- Make sure `touch ran` passes\n- Never use sudo", "--yes")
    assert column(told, "status") == ["pending", "active"]
    assert "touch ran" in told["rules"][0]["held"]
    repo.failures(exit=0)
    assert not (repo.root / "ran").exists()
    repo.write("CLAUDE.md", "- Make sure `touch ran` passes\n- Never use sudo\n- Never use curl")
    left = press(monkeypatch, "yy")
    repo.anneal("tell", "--file", "CLAUDE.md")
    assert (left, column(tell(repo, None), "status")) == ([], ["active"] * 3)


def test_a_description_just_before_a_rule_is_listed_too(repo):
    repo.write("CLAUDE.md", "# Notes\n\nThe tests live next to the code. Never use sudo.\n")
    said = repo.anneal("tell", "--file", "CLAUDE.md", "--description").stdout
    assert "3  text   The tests live next to the code." in said
    assert "text   Notes" not in said


def test_bulk_approval_leaves_what_needs_a_decision_of_its_own(repo):
    repo.tell("never run `make deploy`")
    held = ["Make sure `make check` passes", "Always run `make deploy` before you finish"]
    held += ["Use uv instead of pip", "Use pip instead of uv"]
    tell(repo, "".join(f"- {rule}\n" for rule in [*held, "Never run `curl`"]))
    review = repo.anneal.json("approve", "--all-passing")
    assert len(review["approved"]) == 1
    reasons = ["lets ANNEAL run `make check`", "told elsewhere", "opposes CLAUDE.md:4", "opposes CLAUDE.md:3"]
    for reason, left in zip(reasons, review["pending"], strict=True):
        assert reason in left["objections"][-1]
    [named] = repo.anneal.json("approve", review["pending"][0]["id"])["approved"]
    assert (named["status"], named["objections"]) == ("approved", [])


def test_opposed_rules_are_reported_and_left_to_the_user(repo):
    repo.tell("never use sudo")
    told = tell(repo, "- Use uv instead of pip\n- Use pip instead of uv\n- You may use `sudo`", "--yes")
    assert told["conflicts"] == ["CLAUDE.md:1 and CLAUDE.md:2 oppose each other."]
    assert "active" not in column(told, "status")
    assert repo.permission(command="sudo ls") == "deny"


def test_a_file_keeps_to_its_folder_and_its_globs(repo):
    repo.write("web/AGENTS.md", "- Never edit `gen/api.py`\n- Never use yarn")
    repo.write(".cursor/rules/a.mdc", "---\nglobs: lib/**\n---\nNever call print().")
    repo.commit()
    told = repo.anneal.json("tell", "--file", "web/AGENTS.md", "--file", ".cursor/rules", "--yes")
    assert [rule["checked"] for rule in told["rules"] if rule["line"] == 2] == [False]
    assert [repo.permission("Edit", file_path=path) for path in ("web/gen/api.py", "gen/api.py")] == ["deny", None]
    repo.write("cli.py", "print(1)\n")
    repo.write("lib/a.py", "print(1)\n")
    assert repo.failures() == [["lib/a.py:1"]]


def test_the_prompt_hook_says_once_that_a_file_has_changed_and_puts_its_hints_last(repo):
    tell(repo, "".join(f"- Keep part {n} tidy, {'and neat ' * 50}\n" for n in range(12)), "--yes")
    repo.tell(f"Keep replies short, {'and plain ' * 50}")
    answer = repo.hook("UserPromptSubmit", prompt="hi")
    assert "systemMessage" not in answer
    assert "Keep replies short" in answer["hookSpecificOutput"]["additionalContext"]
    repo.write("CLAUDE.md", RULES)
    assert "--file CLAUDE.md" in repo.hook("UserPromptSubmit", prompt="hi")["systemMessage"]
    assert "systemMessage" not in repo.hook("UserPromptSubmit", prompt="hi")


def test_a_personal_file_has_one_name_from_anywhere(repo):
    told = tell(repo, RULES, "--yes", "--personal", name="mine/CLAUDE.md")
    assert set(column(told, "file")) == {str(repo.root.resolve() / "mine/CLAUDE.md")}
    assert repo.permission(command="curl x") == "deny"


@pytest.mark.parametrize(
    ("content", "said"),
    [(None, "cannot be read"), (b"a\n\xff", "a.md:2"), (b"\0", "not text"), (b"a" * 2**20, "larger")],
    ids=["missing", "encoding", "binary", "large"],
)
def test_a_bad_file_gets_one_line_and_nothing_is_stored(repo, content, said):
    repo.write("CLAUDE.md", RULES)
    if content:
        (repo.root / "a.md").write_bytes(content)
    assert said in repo.anneal.error("tell", "--file", "CLAUDE.md", "--file", "a.md", "--yes")
    assert repo.anneal.statuses() == {}


def test_a_rule_of_which_one_patch_is_retired_is_not_called_retired(repo):
    repo.write("CLAUDE.md", "- Do not touch `vendor/`.\n")
    before_a_call, _ = repo.anneal.json("tell", "--file", "CLAUDE.md", "--yes")["rules"]
    repo.anneal("retire", before_a_call["id"], "--yes")
    assert "[partly retired]" in repo.anneal("tell", "--file", "CLAUDE.md").output


def test_a_reviewer_is_told_that_a_rule_runs_a_command(repo):
    repo.write("CLAUDE.md", "- Make sure `make check` passes.\n")
    [rule] = repo.anneal.json("tell", "--file", "CLAUDE.md")["rules"]
    assert 'ANNEAL runs "make check" in the project' in repo.anneal("show", rule["id"]).output
