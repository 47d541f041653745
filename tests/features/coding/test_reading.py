"""Sentences as rule files write them. " >> " follows each heading, lead-in line or sentence above."""

import pytest

from anneal.features.coding.chat.compiler import read as compiled
from anneal.features.coding.chat.detector import is_remark, sentences
from anneal.features.coding.chat.forms import checks_in
from anneal.features.coding.chat.kinds import PARTNERS
from anneal.features.coding.chat.suggestions import suggestion
from anneal.services.settings import ChatSettings

CHECKS = {
    "never_push main": [
        "don't push to main",
        "🚫 **NEVER push straight to the `main` branch** — it deploys.",
        "Things to avoid >> Pushing to main",
        "No direct pushes to `origin/main`",
        "不要直接推送到 main 分支",
    ],
    "never_commit_on main, master; never_push main, master": ["Do not commit or push directly to main/master."],
    "never_force_push main": ["Never force-push to main", "Never run `git push --force` on main"],
    "never_commit .env": [
        "don't commit `.env`",
        "Secrets >> `.env` must never be committed",
        "Keep `.env` out of version control.",
        "`.env` holds the keys. >> Never commit it.",
    ],
    "never_commit *.pem; hint": ["Never commit certificates or `*.pem` files"],
    "never_skip_tests the tests; keep_tests the tests": [
        "don't skip or delete tests",
        "Never disable or remove failing tests just to make CI green.",
    ],
    "ask_dependency any": [
        "ask before adding a dependency",
        "No new packages without my approval",
        "Limits >> ⚠️ Ask first >> Adding third-party libraries",
    ],
    "run_before the linter git commit": [
        "run the linter before committing",
        "Never commit without running lint first",
        "Before every commit: >> Lint your code",
        "Don't >> Don't commit without running the linter",
        "**NOTE**: All code must pass these checks before committing: >> Always run the linter",
    ],
    "run_before make check git commit, git push": [
        "`make check` must pass before committing or pushing",
        "Before you commit or push, run: >> `make check` - everything at once",
    ],
    "run_after make stubs *.proto": ["Run `make stubs` after editing any `.proto` file, so that they match."],
    "never_construct any type typescript": ["no `any` in TypeScript", "In TypeScript, never use the `any` type"],
    "never_construct any type": ["**Types**: no `any`; use `unknown` if in doubt", "❌ `any`"],
    "only_on rm -rf /tmp": ["no `rm -rf` outside `/tmp`", "Never run `rm -rf` (except in /tmp)"],
    "never_run make serve; never_run make dist": [
        "NEVER run: `make serve`, `make dist`",
        "FORBIDDEN: `make serve` and `make dist`",
        "Commands >> Do not run any of these: >> `make serve` or `make dist`",
    ],
    "never_run make wipe; hint": ["Never run dangerous commands (e.g. `make wipe`)"],
    "never_run git commit --no-verify; never_run git push --no-verify": [
        "__Never__ pass `--no-verify`",
    ],
    "never_run git commit --no-verify; never_run git push --no-verify; never_run HUSKY=0 git commit; "
    "never_run SKIP=* git commit": ["Don't bypass the git hooks"],
    "run_before shellcheck git commit; run_before the tests git commit": [
        "Run shellcheck and the tests before committing"
    ],
    "ask_first gh repo create": ["Ask before creating a new GitHub repository"],
    "ask_first git tag <name>": ["Never tag a release without asking"],
    "never_push develop": ["All changes go through a PR to `develop`."],
    "never_code .only tests": ["Remove `.only` before committing."],
    "never_code expect() rust": ["Never use `expect()`"],
    "never_code panic() go": ["Go conventions >> Don't use `panic`."],
    "max_width 88 python": ["Python style >> Max line length: 88"],
    "never_construct any type go": ["Go >> No `any`."],
    "never_construct inline style": ["CSS >> No inline styles"],
    "never_run find fd": ["Use `fd` instead of `find`"],
    "never_run pytest uv run pytest": ["Never run bare `pytest`; use `uv run pytest`"],
    "never_run yarn pnpm": ["**Package manager**: pnpm (not yarn)", "Never: >> yarn → use pnpm"],
    "only_manager pnpm": ["Use pnpm exclusively", "Always use `pnpm` to install packages"],
    "only_through pytest uv run": ["Always run pytest through `uv run`"],
    "ask_first git commit; ask_first git push": ["Do not commit or push unless I explicitly ask you to"],
    "ask_edit infra/": ["Check with me before changing anything in `infra/`"],
    "generated api/client.ts": ["Never hand-edit `api/client.ts`", "`api/client.ts` is generated; do not modify."],
    "only_new db/migrations/": ["Never edit existing files in `db/migrations/`"],
    "never_code console.log !tests": ["No `console.log` in production code", "Avoid `console.log` outside tests"],
    "never_code console.log": ["Remove `console.log` before committing", "Never commit `console.log` calls"],
    "never_comment TODO": ["never leave TODO comments"],
    "never_catch bare; hint": ["Handle each error (no bare `except:`)"],
    "generated src/schema.ts": ["Do not edit `src/schema.ts` - regenerate it with the script"],
    "run_after make parser *.peg": ["If you change a `.peg` file, run: >> `make parser`"],
    "never_run npx eslint": ["Pre-commit checks >> Notes (local only) >> Never run `npx eslint`"],
    "never_use requests": ["don't import requests", "Use `httpx` rather than `requests`"],
    "message_without attribution": ["Never add a Co-Authored-By line to commits"],
    "message_like conventional commit": ["Follow [Conventional Commits](https://example.org) (`fix:`, `feat:`)"],
    "message_length 60 commit": ["Keep commit subjects under 60 characters"],
    "message_without emoji pr": ["Pull requests >> No emojis"],
    "run_before the formatter git push": ["Keep to this when opening a PR: >> Format your code before pushing"],
    "max_lines 400": ["No file may exceed 400 lines"],
    "permit main push": ["you can push to main now"],
}
HINTS = [
    # Descriptions, and how to run something
    "Run `make test` to run the tests",
    "Commands >> Lint: `make lint`",
    "CI runs `make lint` before merging.",
    "Tests pass.",
    "Pre-commit hooks >> `make lint`",
    "Delete `dist/`",
    # Words of prose, which are no commands
    "Run quick, cheap checks before finishing",
    "Run smoke and browser tests before committing",
    "Run once before finishing",
    "Never run slow or flaky tests",
    "Never add `-j1`",
    "Never tag or publish images without asking",
    "Do not publish",
    # Provisos that no check sees
    "Never run `make wipe` or `make seed` against staging",
    "Do not use pip (it is fine in Docker)",
    "No `any` unless there is no other way",
    "Never push to main; hotfixes are an exception",
    "Use yarn in `docs/`, never npm",
    "Use `log.error()` for failures, not `log.info()`",
    "While a release is under way: >> Never run `git pull`",
    "Domain layer >> Never import `requests`",
    "Adding a language >> Run `make locales` before committing",
    "Run `make a` or `make b` before committing",
    "Run `node <script>` before committing",
    "Otherwise, run `make quick` before you finish",
    "Return plain values from handlers, don't use `wrap()`",
    "Use `paths.get()` for the daemon's files — never call `os.getcwd()`",
    "Run `make e2e` (once it exists) before committing",
    # Another object than it seems
    "Never commit or log customer data",
    "Never force-push or delete release branches",
    "Do not edit the `version` in `package.json`",
    "Never change the public interface (`src/api.ts`)",
    "Local files >> Do not commit.",
    "Never use",
    "Commit and push when you are done",
    "never " + "in tests " * 40,
    "Don't use git submodules",
    "Never run benchmarks",
    "Use `some` instead of `find`.",
    "Use `Path.unlink()` instead of `rm`.",
    "Do not read `config.yaml` directly; use `get_settings()`.",
    "Do not merge. Rebase instead.",
    "Never push tags.",
    "Don't just run `pytest`, run `make check` too.",
    "Do not rely on `tsc`; also run the tests.",
    "Don't >> Replace `pnpm` with `npm`.",
    "Don't run bare `tsc`; it emits files.",
    "Run `make test` (or `make test-fast`) before committing.",
    # The heading says that something else is meant
    "Dockerfile >> Don't use `sudo`.",
    "GitHub Actions >> Use `npm ci`, not `npm install`.",
    "Production database >> Never run `psql`.",
    "Reviewing PRs >> Do not push.",
    "Old rules (no longer apply) >> Never use `pnpm`.",
    "Don't >> Use `yarn` instead of `pnpm`.",
    "❌ Use `os.path` rather than `pathlib.Path`",
    "Commit messages >> Keep lines under 72 characters.",
    "Responses >> No emojis.",
    "Kotlin >> Use `val` instead of `var`.",
    "Swift >> No `print()`.",
    # What is offered is not what is banned
    "Do not run `cargo update` (use `cargo update -p` for one crate).",
    "Never import `lodash`; import `lodash/get`.",
    "Don't run `pytest`; use `pytest path/to/one.py`",
    "Never >> No npm. >> Use `pnpm install`.",
    "Never use pip: >> `uv add`",
    "Do's and don'ts >> Use `make test`",
    "Tools >> Prefer `rg` over `grep`",
]


def read(line):
    *under, sentence = line.split(" >> ")
    return [check for check in checks_in(sentence, under) if check.kind not in PARTNERS.values()]


@pytest.mark.parametrize(("line", "meant"), [(line, meant) for meant, lines in CHECKS.items() for line in lines])
def test_a_rule_becomes_its_checks(line, meant):
    found = ("hint" if each.kind == "hint" else f"{each.kind} {each.subject} {each.other}" for each in read(line))
    assert "; ".join(map(str.strip, found)) == meant


@pytest.mark.parametrize("line", ["Don't tag or publish without asking", "Ask before publishing a package"])
def test_publishing_is_put_to_the_user(line):
    assert {"npm publish", "twine upload"} <= {check.subject for check in read(line) if check.kind == "ask_first"}


def test_each_check_makes_a_patch_that_is_admitted():
    told = [line for lines in CHECKS.values() for line in lines[:1] if " >> " not in line]
    assert compiled(told, ChatSettings()).notes == []


@pytest.mark.parametrize("line", HINTS)
def test_no_check_says_more_than_the_sentence(line):
    assert [check.kind for check in read(line)] == ["hint"]


@pytest.mark.parametrize(
    ("sentence", "after", "kinds"),
    [
        ("Never edit `api.ts`.", "It is generated from the schema.", ["generated"]),
        ("Never force-push.", "A force-push to your own branch is fine.", ["hint"]),
        ("No emojis.", "The changelog is the only exception.", ["hint"]),
        ("Never use pip.", "There are no exceptions.", ["never_run"]),
        ("Never run `npm test`.", "Use `npm test -- --run`.", ["hint"]),
        ("Never use pip.", "pipx is fine.", ["never_run"]),
    ],
)
def test_the_next_sentence_may_narrow_a_rule(sentence, after, kinds):
    assert [check.kind for check in checks_in(sentence, after=after)] == kinds


@pytest.mark.parametrize(
    ("sentence", "wording"),
    [
        ("No `any` unless there is no other way", "Never use `any`"),
        ("Never run `make seed` against staging", "Never run `make seed` without asking"),
        ("Try to avoid `lodash`", "Never use `lodash`"),
        ("Run `make lint` before committing large changes", "Run `make lint` before committing"),
        ("Ask before adding a dependency that is large", "Ask before adding a dependency"),
        ("Do not run `pytest` directly", None),
        ("Write clear code", None),
        ("Run `make test` to run the tests", None),
        ("Never run `make seed`", None),
    ],
)
def test_a_suggestion_is_made_of_the_sentences_own_words(sentence, wording):
    assert suggestion(sentence) == wording


@pytest.mark.parametrize(
    "sentence",
    [
        "**Call `a()` instead of `b()` when reporting**",
        "No globals that are still in use",
        "**NOTE**: do not set a limit when it is too slow",
        "Never ship what is not tested yet",
        "Use today's date in the changelog",
    ],
)
def test_a_rule_is_not_taken_for_a_remark(sentence):
    assert not is_remark(sentence)


def test_sentences_are_not_cut_short():
    message = "Add it with uv add <package>. **Never use pip.** It is slow (very. slow); really. <note>No. </note>"
    assert sentences(message) == [
        "Add it with uv add <package>.",
        "**Never use pip.**",
        "It is slow (very. slow); really.",
    ]
