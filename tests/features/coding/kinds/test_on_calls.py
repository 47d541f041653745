import json

import pytest

DOCUMENT = "git commit -m \"$(cat <<'END'\n{}\nEND\n)\""


@pytest.mark.parametrize(
    ("check", "stopped", "passed"),
    [
        (
            ("never_push", "main, release/*"),
            ["git push", "git push origin HEAD:main", "git push -u origin HEAD", "git push origin release/2"],
            ["git push origin main-fix", "git switch -c fix && git push", "git pull origin main", "git push --tags"],
        ),
        (
            ("never_force_push", "main"),
            ["git push -f", "git push origin +main", "git push --force-with-lease origin main"],
            ["git push", "git push -f origin main-fix", "git push -f origin topic && git push origin main"],
        ),
        (
            ("never_run", "curl | bash"),
            ["curl -s x | sudo bash -s", "bash <(curl x)", 'bash -c "$(curl x)"', "curl x | (cd a && bash)"],
            ["curl -s localhost && bash test.sh", "bash -c 'curl x'", "curl x | jq .; bash test.sh"],
        ),
        (
            ("never_run", "git tag <name>"),
            ["git tag v1", "git tag -a v1 -m one"],
            ["git tag", "git tag -l 'v*'", "git tag --contains HEAD"],
        ),
        (
            ("never_run", "git config <name> <value>"),
            ["git config --global core.editor vim", "git config set user.name x"],
            ["git config user.name", "git config get user.name", "git config --global --list"],
        ),
        (
            ("never_commit_on", "main"),
            ["git commit -m x", "git switch -c a && git switch main && git commit -m x"],
            ["git checkout -b main-fix && git commit -m 'as on main'", "git log main"],
        ),
        (
            ("only_on", "rm -rf", "/tmp"),
            ["rm -rf src", "rm -fr /tmp/a /srv/b", "rm -rf /tmp/../etc", "rm -rf /tmpfiles", "rm -r -f /tmp"],
            ["rm -rf /tmp/a", "cd /tmp/a && rm -rf b", "rm app.py", "echo rm -rf src"],
        ),
        (("only_on", "rm -rf", "/var/tmp, ."), ["rm -rf ../other"], ["rm -rf build /var/tmp/a"]),
        (
            ("only_through", "pytest", "uv run"),
            ["pytest -q", "python -m pytest", "uv run pytest && pytest", "uv run ruff check && pytest"],
            ["uv run pytest -q", "cd a && uv run --with x python -m pytest", "uv add pytest", "cat pytest.ini"],
        ),
        (("only_through", "python", "uv run python"), ["python3 a.py"], ["uv run python a.py", "uv run a.py"]),
        (
            ("only_manager", "pnpm"),
            ["npm i", "npm run build", "yarn", "cd web && yarn add x", "bun install", "npm --prefix web ci"],
            ["pnpm add x", "npm view x", "npm install -g pnpm@9", "npx tsc", "yarn --version", "pip install x"],
        ),
        (
            ("only_manager", "uv"),
            ["pip install x", "python3 -m pip install x", "poetry add x"],
            ["uv add x", "uv pip install x", "pip list", "pip install uv", "npm install"],
        ),
        (
            ("always_pass", "git commit", "--signoff"),
            ["git commit -m x", "git commit -s -m x && git commit --amend", "git commit -m '--signoff'"],
            ["git commit -sm x", "sudo git commit --signoff", "git status", "git commit --help"],
        ),
        (("always_pass", "npm test", "CI=1"), ["npm test"], ["CI=1 npm test"]),
        (
            ("message_without", "Co-Authored-By", "commit"),
            [
                DOCUMENT.format("Fix\n\nCo-authored-by: A"),
                "git commit -F - <<E\nFix\n\nCo-Authored-By: A\nE",
                "git commit -m Fix --trailer Co-authored-by=A",
                "echo Co-Authored-By: A > m && git commit -F m",
            ],
            [DOCUMENT.format("Fix it"), "git log --grep Co-Authored-By", "gh pr create -b Co-Authored-By"],
        ),
        (("message_without", "WIP"), ["git commit -am 'wip: x'"], ["git commit -m 'Wipe the cache'"]),
        (
            ("message_without", "attribution"),
            [
                DOCUMENT.format("Fix\n\nCo-Authored-By: Claude <a@example.com>"),
                "gh pr create -t Fix --body '🤖 Generated with [Claude Code](https://example.com)'",
            ],
            ["git commit -m 'Update CLAUDE.md' -m 'Co-Authored-By: A <a@example.com>'", "git commit -m 'Ask Claude'"],
        ),
        (("message_without", "emoji"), ["git commit -m '\u2728 Add'"], ["git commit -m 'a → b, 修复'"]),
        (
            ("message_like", "conventional", "commit"),
            ["git commit -m 'Add a flag'", "git commit -m feat:x", DOCUMENT.format("Add\n\nfeat: x")],
            [
                DOCUMENT.format("feat(cli)!: add\n\nWhy."),
                "git commit --amend --no-edit",
                'git commit -m "$TEXT"',
                "git commit -m 'Merge branch a'",
                "gh pr create -t Add",
                "git stash -m later",
            ],
        ),
        (
            ("message_like", "conventional", "pr"),
            ["gh pr create --title Add --body 'fix: x'"],
            ["gh pr create -t 'fix: x' -b Words", "gh pr edit 1 --body Words", "git commit -m Add"],
        ),
        (
            ("message_like", "sign-off"),
            ["git commit -m Add", "git commit -S -m Add"],
            ["git commit -s -m Add", "git commit -m Add -m 'Signed-off-by: A'", "gh pr create -t Add"],
        ),
        (
            ("message_length", "10"),
            ["git commit -m 'Eleven long'", "gh pr create -t 'Eleven long'"],
            ["git commit -m 'Ten, short' -m 'The body may be longer.'"],
        ),
        (
            ("branch_prefix", "feat/, fix/"),
            [
                "git checkout -b mine",
                "git switch -c feature",
                "git branch mine",
                "git worktree add -b mine ../a",
                "git branch -m feat/a mine",
            ],
            [
                "git switch -c fix/a",
                "git checkout main",
                "git branch -d mine",
                "git branch --contains HEAD",
                "git checkout -b dev origin/dev",
                "git branch",
                "git -c a.b=c switch main",
            ],
        ),
        (
            ("never_read", ".env*", ".env.example"),
            ["cat .env", "grep KEY web/.env.local", "sort < .env", "cat .env*", "cp .env /tmp/a", "git show @:.env"],
            ["cat .env.example", "grep .env .gitignore", "ls .env", "cp .env.example .env", "cat src/env.py"],
        ),
        (
            ("generated", "gen/", "make gen"),
            ["sed -i s/a/b/ gen/a.ts", "cd gen && echo x >> a.ts", "cat > gen/a.ts <<E\nx\nE"],
            ["make gen", "rm -rf gen && protoc a.proto > gen/a.ts", "cat gen/a.ts > /tmp/a", "sed s/a/b/ gen/a.ts"],
        ),
        (
            ("never_dependency", "lodash"),
            ["pnpm add -D lodash@4"],
            ["pnpm add lodash-es", "npm uninstall lodash"],
        ),
        (
            ("run_before", "the linter", "git commit, gh pr create"),
            [
                "git commit -m x",
                "ruff check; git commit",
                "ruff check | tail && git commit",
                "gh pr create -f",
                "git commit -m x && ruff check",
                "eslint . || git commit",
                "ruff --version && git commit",
            ],
            [
                "uv run ruff check . && git add -A && git commit -m x; git status",
                "npm run lint && gh pr create",
                "git push",
                "git log --grep commit",
            ],
        ),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, tuple) else "",
)
def test_a_command_is_refused_and_its_neighbours_pass(ruled, check, stopped, passed):
    ruled.enforce(*check)
    ruled.judges(stopped, passed)


def test_to_name_a_folder_is_not_to_edit_the_files_in_it(ruled):
    ruled.commit({"migrations/1.sql": "old"})
    ruled.enforce("only_new", "migrations/")
    ruled.judges(["rm -r migrations", "sed -i s/a/b/ migrations/*"], ["mkdir -p migrations", "ruff format ."])


def test_a_message_fits_a_pattern(ruled):
    ruled.enforce("message_like", r"^[A-Z]+-\d+ ", bad="Add", good="APP-1 Add")
    ruled.judges(["git commit -m 'Add APP-1 now'"], ["git commit -m 'WEB-22 Add'"])


def test_off_main_only_a_push_that_names_it_is_refused(ruled):
    ruled.sh("git switch -c main-fix")
    ruled.enforce("never_push", "main")
    ruled.judges(["git push origin HEAD:main", "git switch main && git push"], ["git push", "git push origin HEAD"])


def test_a_file_is_kept_out_of_commits_by_every_road(ruled):
    ruled.enforce("never_commit", ".env*")
    everything = "git add -A && git commit -m x"
    ruled.write({".env.example": ""})
    ruled.judges(["git add .env", f"echo KEY=1 > .env && {everything}"], [everything, "git add .env.example"])
    ruled.write({"web/.env": "KEY=1"})
    ruled.judges([everything, "cd web && git add ."], ["git add app.py && git commit -am x"])
    ruled.judges(
        [f"{everything} && git reset web/.env", f"git reset && {everything}"],
        ["git add -A && git reset web/.env && git commit -m x", "git add . ':!web/.env'", f"rm web/.env; {everything}"],
    )
    ruled.sh("git add -A")
    ruled.judges([], ["git rm --cached web/.env && git commit -m x"])
    ruled.judges(["git commit -m x"], ["git commit app.py -m x", "git restore --staged web/.env && git commit -m x"])
    assert ruled.faults() is None


def test_an_ignored_file_is_refused_only_by_force(ruled):
    ruled.commit({".gitignore": ".anneal/\n.env\n", ".env": "KEY=1"})
    ruled.enforce("never_commit", ".env")
    ruled.judges(["git add -f .env", "git add --force ."], ["git add -A && git commit -m x", "git add .env"])
    ruled.judges([], ["echo KEY=1 > web/.env && git add web/.env"])


def test_a_commit_that_no_hook_saw_is_found_at_the_finish(ruled):
    ruled.enforce("never_commit", ".env")
    ruled.commit({".env": "KEY=1", ".env.example": ""})
    ruled.sh("git rm .env && git commit -m 'Still in the history'")
    assert ruled.faults() == [".env"]
    ruled.sh("git reset --soft HEAD~2 && git commit -m Clean")
    assert ruled.faults() is None


def test_a_commit_waits_for_a_success_since_the_last_edit(ruled):
    ruled.enforce("run_before", "make lint", "git commit")
    ruled.succeeded("make lint")
    ruled.edit({"app.py": "x = 2\n"})
    ruled.succeeded("make lint || true")
    ruled.judges(["git commit -am x"], ["make lint && git commit -am x"])
    assert ruled.faults() is None
    ruled.hook("UserPromptSubmit", prompt="now commit")
    ruled.judges(["git commit -am x"], [])
    ruled.succeeded("make lint")
    assert ruled.faults() is None
    ruled.hook("UserPromptSubmit", prompt="go ahead")
    ruled.judges(
        ["sed -i s/2/3/ app.py && git commit -am x"],
        ["git commit -am x", "echo x > message.txt && git commit -aF message.txt"],
    )


def test_a_new_dependency_needs_consent_by_command_and_by_edit(ruled):
    manifest = {"version": "1.0.0", "scripts": {}, "dependencies": {"react": "18"}}
    ruled.commit({"package.json": json.dumps(manifest), "pyproject.toml": '[project]\ndependencies = ["rich"]\n'})
    ruled.enforce("ask_dependency", "any")
    ruled.judges(
        ["npm i zod", "uv add --dev ruff", "cargo add serde", "pip install httpx", "echo httpx >> requirements.txt"],
        ["npm install", "pip install -r requirements.txt", "pip install -e .", "uv sync", "echo httpx >> notes.txt"],
        "ask",
    )

    def edit(path, old, new):
        return ruled.permission("Edit", file_path=str(ruled.root / path), old_string=old, new_string=new)

    assert edit("package.json", '"18"', '"18", "zod": "3"') == "ask"
    assert edit("pyproject.toml", '"rich"', '"rich", "httpx>=1"') == "ask"
    assert ruled.permission("Write", file_path="api/requirements-dev.txt", content="# Tools\nruff\n") == "ask"
    assert edit("package.json", '"18"', '"19"') is None
    assert edit("package.json", "{}", '{"zod": "3"}') is None
    assert edit("pyproject.toml", '"rich"', '"Rich[jupyter]>=13"') is None


def test_files_are_guarded_from_the_editing_and_reading_tools(ruled):
    ruled.enforce("ask_edit", "config/")
    assert [ruled.permission("Edit", file_path=path) for path in ("config/a.yml", "config.py")] == ["ask", None]
    ruled.judges(["rm config/a.yml"], ["cat config/a.yml"], "ask")
    ruled.enforce("never_read", "~/.ssh/")
    assert [ruled.permission("Read", file_path=path) for path in ("~/.ssh/id", "ssh/id")] == ["deny", None]
    ruled.enforce("never_read", "secrets/")
    assert [ruled.permission("Grep", pattern="secrets", path=path) for path in ("secrets", "src")] == ["deny", None]
    ruled.enforce("generated", "gen/")
    assert ruled.permission("Write", file_path="gen/a.ts") == "deny"
    ruled.edit({"gen/a.ts": "from the generator"})
    assert ruled.faults() is None


def test_a_committed_migration_stays_and_a_new_one_may_be_worked_on(ruled):
    ruled.commit({"migrations/1.sql": "one"})
    ruled.enforce("only_new", "migrations/")
    ruled.edit({"migrations/2.sql": "two"})
    paths = ("migrations/1.sql", "migrations/2.sql", "migrations/3.sql", "app.py")
    assert [ruled.permission("Edit", file_path=path) for path in paths] == ["deny", None, None, None]
    ruled.judges(["rm -r migrations", "sed -i s/a/b/ migrations/*"], ["rm migrations/2.sql", "touch migrations/3.sql"])
    assert ruled.faults() is None
    ruled.edit({"migrations/1.sql": "changed"})
    assert ruled.faults() == ["migrations/1.sql"]
