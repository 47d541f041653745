"""Rules on how the work is done, in the layouts that rule files give them."""

import pytest

from anneal.features.coding.chat import grounding
from anneal.features.coding.chat.checks import ChatCheck, patch_of
from anneal.features.coding.chat.forms import checks_in
from anneal.features.coding.rule_files import found, sources
from anneal.govern.replay import run_examples
from anneal.services.settings import ChatSettings

CHECKS = {
    "## If you edit...\n- `*.sql` → `mise exec -- just gen && just vet`": [
        "run_after just gen *.sql",
        "run_after just vet *.sql",
    ],
    "| When you change | Run |\n|-|-|\n| `api/` or the wire format | `just stubs` |": ["run_after just stubs api/"],
    "| Read | Before you edit |\n|-|-|\n| `docs/db.md` | `db/` |": ["read_first docs/db.md db/"],
    "| Command | Notes |\n|-|-|\n| `just vet` | Always run before pushing |": ["run_before just vet git push"],
    "```sh\n# run these before committing\njust vet\n\njust docs\n```": ["run_before just vet git commit"],
    "Run all of these before you push.\n```sh\njust vet\n```": ["run_before just vet git push"],
    "Run `just lint <path>` before declaring the branch ready.": ["run_first just lint"],
    "- Lint: `./tools/style`\n- Run the linter before committing.": ["run_before ./tools/style git commit"],
    "- Lint: `make lint`\n- Run the linter before committing.": ["run_before the linter git commit"],
    "Read `docs/plan.md` before you start any work.": ["read_first docs/plan.md"],
    "Run `just ship` only on `main`.": ["only_on_branch just ship main"],
    "Use `yarn --cwd <dir>`, not `cd <dir> &&`.": ["never_run cd * && yarn"],
    "Every change lands through a pull request into `main`.": ["never_push main"],
    "Branch names: `bug/<topic>` or `work/<topic>`": ["branch_prefix bug/, work/"],
    "## Commits\n```\n<type>(<scope>): <summary>\n```": ["message_like conventional commit"],
    "## Commits\n- Subject of at most 60 characters": ["message_length 60 commit"],
    "## Escalate when\n- A change touches `billing/`": ["ask_edit billing/"],
    "**Package manager:** bun": ["only_manager bun"],
    "```\nsrc/\n  stubs/  # generated, do not edit\ndocs/\n```": ["generated **/src/stubs/"],
    "## Large dependencies\nDo not add these:\n- `polars` (big)": [
        "never_dependency polars",
        "same_dependencies polars",
    ],
    "Never import sideways, and never import subprocess.": ["never_use subprocess"],
    "Never read `order.sum`.": ["never_code order.sum"],
    "NEVER RUN PNPM RUN STORYBOOK": ["never_run pnpm run storybook"],
    "Never run `git RESET --hard HEAD`.": ["never_run git reset --hard HEAD"],
    "## Workflow\n- Do not commit. I do that.": ["never_run git commit"],
    "No auto-commit or auto-push.": ["ask_first git commit", "ask_first git push"],
    "Never:\n- Install with pip": ["never_run pip install"],
    "Do not push until a maintainer has asked for it.": ["ask_first git push"],
    "Do not push unless a push is explicitly requested.": ["ask_first git push"],
    "### When adding a Rust dependency:\n1. Run `cargo deny check`": [
        "run_after cargo deny check new dependency in Cargo.toml"
    ],
    "After adding a dependency, run `uv lock`.": ["run_after uv lock new dependency in pyproject.toml"],
    "Run `just index` when you add a file in `posts/`.": ["run_after just index new posts/"],
    "List new `*.sql` files in `db/order.txt`.": ["change_with db/order.txt new *.sql"],
    "Update `docs/api.md` when you change `api/`.": ["change_with docs/api.md api/"],
}
NO_CHECKS = [
    "The hooks run `just vet` before each commit.",
    "`just reset` - never run before committing",
    "Run `just docs` to see them; CI checks them before merging.",
    "Run `just vet` before pushing if you have the time.",
    "## Releasing\nRun `just notes` before claiming the work is done.",
    "## If you edit...\n- `a.ts` in the old app → `just gen`",
    "Read `docs/db.md` before designing a table.",
    "Read `CLAUDE.md` first.",
    f"Read `a.md` before {'changes edit ' * 28}slowly",
    "## Before pushing\nRun one of:\n- `just a`\n- `just b`",
    "Before committing, run:\n```sh\njust e2e  # optional\n# only for releases\njust dist\n```",
    "## Before committing\n- Frontend: `pnpm lint`",
    "Run `pre-commit install` to lint before each commit.",
    "Make sure `node` is installed before committing.",
    "The workflow triggers on branch names `preview/*` and `demo/*`.",
    "Branch names: `feature/<name>`",
    "No need to add Co-Authored-By to commits.",
    "Use the `fix/` prefix for branches that mend a bug.",
    "Do not remove the Co-Authored-By line from commits.",
    "## Commits\n- Wrap the body at a maximum of 72 characters",
    "Package manager: pnpm, or npm in `legacy/`",
    "Verify `git status` is clean",
    "## Before finishing\n- Verify `git status` is clean",
    "## Size\nDo not add these:\n- `polars`",
    "Never import downward.",
    "Use `order.total`, not `order.sum`.",
    "Until the server is asked to start, do not run `curl`.",
    "Do not run `curl` unless the client requests it.",
    "The cache is written on each run. Do not commit.",
    "## Generated files\nDo not commit.",
    "When adding a dependency, never run `uv lock`.",
    "When adding a large dependency, run `just size`.",
    "## On Windows\nAfter adding a dependency, run `uv lock`.",
    "Regenerate `api.json` after changing `api/`.",
    "New source files must be added to `index.txt`.",
]
ORDERS = [
    "Allocate with `arena_new`.",
    "Gzip the fixtures.",
    "Then rebuild `web/`.",
    "| Task | Notes |\n|-|-|\n| Schema | Then `just stubs` for the clients |",
    "**Buffers:** free them in reverse order.",
    "Screenshots go in `docs/`.",
    "PRs target `develop`.",
]


def checks_of(text, folder):
    (folder / "AGENTS.md").write_text(text, encoding="utf-8")
    files, _ = sources.read([folder / "AGENTS.md"], folder)
    return [check for rule in found.rules_in(files, lambda *_: None) for check in rule.checks]


@pytest.mark.parametrize("text", CHECKS)
def test_a_rule_becomes_its_checks(text, tmp_path):
    checks = [check for check in checks_of(text, tmp_path) if check.kind != "hint"]
    assert [f"{check.kind} {check.subject} {check.other}".strip() for check in checks] == CHECKS[text]


@pytest.mark.parametrize("text", NO_CHECKS)
def test_what_only_resembles_a_rule_makes_no_check(text, tmp_path):
    assert {check.kind for check in checks_of(text, tmp_path)} <= {"hint"}


@pytest.mark.parametrize(
    "sentence",
    [
        "Commits follow Conventional Commits with a scope.",
        "PR title format: `[component] summary`",
        "Commit format: `area: summary`",
        "Commit subjects have no trailing period.",
        "Add a Reviewed-by line to every commit.",
    ],
)
def test_a_shape_of_messages_tells_its_own_samples_apart(sentence):
    check = checks_in(sentence)[0]
    assert check.kind == "message_like"
    assert check.bad
    assert run_examples(patch_of(check, ChatSettings()), None) == []


def test_an_order_with_no_check_is_kept_as_a_hint(tmp_path):
    checks = checks_of("## If you change...\n- The wire format → `just stubs`", tmp_path)
    assert [check.kind for check in checks] == ["hint"]


@pytest.mark.parametrize("text", ORDERS)
def test_no_order_is_taken_for_a_description(text, tmp_path):
    assert [check.kind for check in checks_of(text, tmp_path)] == ["hint"]


@pytest.mark.parametrize("text", ["The server reads the queue.", "Go services share a module.", "Inside the box."])
def test_a_description_is_no_rule(text, tmp_path):
    assert checks_of(text, tmp_path) == []


def test_a_models_command_in_capitals_is_sent_back():
    objections = grounding.objections(ChatCheck("never_run", "npm RUN BUILD"), "NO NPM RUN BUILD", ChatSettings())
    assert ["npm run build" in objection.text for objection in objections] == [True]


def test_a_lead_in_alone_names_no_command():
    assert [check.kind for check in checks_in("Before committing, run:")] == ["hint"]
