import pytest

from anneal.errors import InputError
from anneal.features.coding import rules
from anneal.features.coding.chat.checks import KINDS, ChatCheck, patch_of, whole_words, with_partners
from anneal.features.coding.chat.compiler import CompiledRule
from anneal.model.english import sentence
from anneal.services.settings import ChatSettings
from anneal.services.unlocked import JobTransactions
from anneal.services.workspace import Workspace

CHECKS = """
never_run | sudo;  ask_first | git tag;  only_through | pytest | uv run;  only_manager | pnpm
always_pass | git commit | -s;  only_on | rm -rf | /tmp;  run_first | the tests;  run_after | make gen | *.proto
run_before | the linter | git commit, git push;  passes | make check;  never_push | main, master
never_force_push | *;  never_commit_on | main;  branch_prefix | feat/, fix/;  never_commit | .env
message_without | attribution;  message_like | conventional;  message_length | 72;  protect | vendor/
generated | gen/;  ask_edit | config/;  never_read | .env;  only_new | migrations/;  never_create | *.md
leave_no | *.log;  must_exist | LICENSE;  change_with | CHANGELOG.md;  never_skip_tests | the tests
keep_tests | the tests;  ask_dependency | any;  never_dependency | lodash;  never_code | console.log | !tests
never_comment | @ts-ignore;  never_use | lodash;  never_construct | any type;  max_lines | 300;  max_width | 100
read_first | docs/api.md | api/;  only_on_branch | make release | main
never_call | print;  never_import | os;  never_catch | bare;  only_raise | AppError;  never_edit_generated | any
"""


def check(text):
    return ChatCheck(*(part.strip() for part in text.split("|")), words="a rule")


def test_every_kind_passes_review_beside_all_the_others(tmp_path):
    checks = with_partners(check(text) for text in CHECKS.strip().replace("\n", ";").split(";"))
    checks.append(ChatCheck("never_match", "<img", words="a rule", bad="<img />"))
    checks.append(ChatCheck("new_files_have", "SPDX", words="a rule", bad="pass", good="# SPDX"))
    assert set(KINDS) - {each.kind for each in checks} == {"never_add", "never_say", "judged", "permit", "hint"}
    with Workspace(tmp_path / ".anneal", create=True) as workspace:
        with workspace.writing(None) as tx:
            keys = [rules.tell(tx, CompiledRule(each, patch_of(each, ChatSettings()))).key for each in checks]
        rules.enact(JobTransactions(workspace, tx.process, tx.actor), keys)
        with workspace.reading(None) as tx:
            assert {rule.check.id: rule.version.status for rule in rules.rules(tx)} == {c.id: "active" for c in checks}


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("only_through | pytest | uv run", 'Refuse `Bash` if the command runs pytest without "uv run".'),
        ("never_construct | any type", 'if the project\'s edits add the construct "any type" in typescript.'),
        ("unchanged | vendor/", 'if the project\'s changed files have a path like "vendor/".'),
        ("run_after | make | *.c", "unless at least one of the project's successful commands runs make."),
    ],
)
def test_a_check_reads_as_english(text, english):
    assert english in sentence(patch_of(check(text), ChatSettings()).rule)


@pytest.mark.parametrize(
    ("earlier", "opposite", "neighbour"),
    [
        ("only_manager | pnpm", "only_manager | npm", "only_manager | uv"),
        ("only_manager | pnpm", "permit | npm", "permit | pnpm"),
        ("only_manager | uv", "never_run | uv | pip", "never_run | pip | uv"),
        ("only_through | pytest | uv run", "permit | pytest", "run_first | pytest"),
        ("always_pass | git commit | -s", "never_run | git commit --signoff", "never_run | git commit --amend"),
        ("always_pass | git commit | -s", "never_run | git commit -s", "never_run | git commit"),
        ("only_on | rm -rf | /tmp", "never_run | rm -rf", "never_run | rm -rf /"),
        ("run_before | make lint | git commit", "never_run | make lint", "run_before | make lint | git push"),
        ("never_push | main, master", "permit | main | push", "permit | git push"),
        ("never_commit_on | main", "permit | main | commit", "permit | main-fix | commit"),
        ("never_commit | .env", "permit | .env | commit", "permit | .env"),
        ("never_read | .env", "permit | .env | read", "permit | .env | commit"),
        ("protect | gen/", "generated | gen/", "unchanged | gen/"),
        ("unchanged | migrations/", "only_new | migrations/", "only_new | seeds/"),
        ("ask_edit | config/", "permit | config/", "permit | config/ | read"),
        ("never_create | *.md", "must_exist | NOTES.md", "must_exist | LICENSE"),
        ("change_with | CHANGELOG.md", "protect | CHANGELOG.md", "protect | LICENSE"),
        ("never_skip_tests | the tests", "permit | the tests | skip", "permit | the tests | delete"),
        ("same_dependencies | any", "ask_dependency | any", "permit | zod | add"),
        ("ask_dependency | any", "permit | any | add", "never_dependency | lodash"),
        ("never_construct | any type", "permit | any", "permit | any | add"),
        ("never_code | print()", "permit | print", "never_code | print() | src/"),
        ("message_like | sign-off", "message_without | Signed-off-by", "message_without | Co-Authored-By"),
        ("max_lines | 300", "max_lines | 500", "max_lines | 500 | tests"),
        ("branch_prefix | feat/", "branch_prefix | feature/", "never_push | feat/*"),
    ],
)
def test_a_rule_gives_way_to_its_opposite_only(earlier, opposite, neighbour):
    assert check(opposite).opposes(check(earlier))
    assert check(earlier).opposes(check(opposite))
    assert not check(neighbour).opposes(check(earlier))
    assert check(neighbour).id != check(earlier).id


def test_a_ban_of_a_text_is_mended_by_telling_it_again():
    stored = ChatCheck("never_add", "any", words="Never use `any`", bad="any")
    assert stored.id == "never-add-any-3ec38b"
    assert ChatCheck("never_add", whole_words("any")).id == stored.id
    assert ChatCheck("never_construct", "any type", "typescript", words=stored.words).opposes(stored)


@pytest.mark.parametrize(
    "text",
    [
        *("max_lines | many", "only_on | rm -rf", "never_construct | goto", "only_manager | cargo"),
        *("ask_edit | ../a", "never_push | ,"),
    ],
)
def test_a_check_that_makes_no_sense_is_refused(text):
    with pytest.raises(InputError):
        patch_of(check(text), ChatSettings())
