# ruff: noqa: RUF001
import pytest

from anneal.features.coding.chat.compiler import read
from anneal.features.coding.chat.detector import lasting, sentences
from anneal.services.settings import ChatSettings

PHRASINGS = {
    "never_run pip install": [
        "never run pip install",
        "Please don’t ever run `pip install` again!",
        "From now on, do not use pip install in this repo.",
        "you must not run the pip install command",
        "stop running pip install, it breaks my environment",
        "I don't want you to run pip install",
        "Could you please not run pip install?",
        "I told you not to run pip install",
        "不要运行 pip install",
        "以后千万别再执行`pip install`了。",
        "禁止使用pip install命令",
    ],
    "never_run pip uv": [
        "use uv rather than pip",
        "Always use uv instead of pip.",
        "We use uv, not pip",
        "Don't use pip. Use uv instead.",
        "don't use pip, use uv",
        "I prefer uv over pip",
        "instead of pip, use uv",
        "use uv to install packages, never pip",
        "No, use `uv`, not `pip`, because it is faster",
        "用 uv 而不是 pip",
        "请用uv代替pip",
        "用uv，不用pip",
        "以后不要再用 pip 了，统一用 uv",
        "stop using pip and use uv instead",
        "不要用 pip，改用 uv",
        "以后都用 uv，别用 pip",
    ],
    "protect migrations/; unchanged migrations/": [
        "do not touch migrations/",
        "Never edit anything under the migrations folder",
        "don't modify files in `migrations/`",
        "leave the migrations directory alone",
        "migrations/ is off limits",
        "不要修改 migrations 目录",
        "别动migrations目录下的文件",
        "migrations/ 不能改",
    ],
    "run_first pytest": [
        "run pytest before finishing",
        "Before you finish, always run `pytest`.",
        "make sure to run pytest when you're done",
        "don't forget to run pytest before you say you're done",
        "完成前先运行 pytest",
        "每次结束之前，都要跑一下pytest",
    ],
    "leave_no *.log": [
        "always delete the .log files when you finish",
        "leave no files like *.log",
        "no .log files left behind",
        "Don't leave any log files lying around",
        "when you're done, clean up the *.log files",
        "完成后删除 .log 文件",
        "不要留下日志文件",
        "做完以后记得把所有.log文件删掉",
    ],
    "run_first the tests": ["always run the tests before you finish", "make sure the tests pass", "完成前跑测试"],
    "passes make lint": [
        "make sure `make lint` passes",
        "make lint must pass before you finish",
        "确保 make lint 通过",
    ],
    "never_run git push --force": ["never force push", "don't run git push --force", "不要强推"],
    "ask_first git push": [
        "never run git push without asking",
        "ask me before running git push",
        "运行 git push 前先问我",
    ],
    "only_raise AppError": ["every `raise` uses a subclass of `AppError`", "所有异常都必须继承自 AppError"],
    "never_call print": ["never use print()", "no print statements", "不要用 print"],
    "never_catch bare": ["no bare excepts"],
    "must_exist CHANGELOG.md": ["there must be a CHANGELOG.md"],
    "permit pip": ["you can use pip again", "pip is fine now", "现在可以用 pip 了"],
    "never_run npm; never_run yarn": ["never use npm or yarn", "不要用 npm 或 yarn"],
    "never_run pip uv; leave_no *.tmp; hint keep functions short": [
        "Don't use pip, use uv, and never leave .tmp files behind, and keep functions short"
    ],
    "never_run sudo; run_first make test": [
        "Never use sudo. Run make test before finishing.",
        "不要用 sudo，完成前运行 make test",
    ],
}


def compiled(words):
    return read(sentences(words), ChatSettings())


@pytest.mark.parametrize(("words", "meant"), [(words, meant) for meant, all in PHRASINGS.items() for words in all])
def test_phrasings(words, meant):
    checks = [rule.check for rule in compiled(words).rules]
    assert "; ".join(f"{check.kind} {check.subject} {check.other}".strip() for check in checks) == meant


@pytest.mark.parametrize(
    "words",
    [
        "keep functions short",
        "don't be so wordy",
        "never run git push on Fridays",
        "if you are on CI, never run pip install",
        "Never run pip install. Unless it is in a venv.",
        "use tabs rather than spaces",
        "don't make assumptions",
        "never go overboard",
        "完成" + "一定要" * 120 + "x",  # would never end if a pattern could read these words in two ways
        "don't change the public API",
        "never touch ../other/",
        "never edit /etc/hosts",
        "make sure `make lint; rm x` passes",
        "如果在 CI 上，不要运行 pip install",
    ],
)
def test_what_no_form_fits_exactly_is_a_hint(words):
    assert [rule.patch.rule.effect for rule in compiled(words).rules] == ["hint"]


@pytest.mark.parametrize(
    "words", ["don't run pytest this time", "that's wrong", "why did you run pip?", "这次先别用 pip"]
)
def test_a_one_off_remark_makes_no_rule(words):
    assert (compiled(words).rules, compiled(words).one_off, lasting(words)) == ([], [words], [])


def test_only_the_users_own_lasting_sentences_are_overheard():
    message = "Fix the login. It never worked.\n```\nnever run this\n```\n> always quote\nAlways use uv. Thanks"
    assert lasting(message) == ["Always use uv."]


def test_quoted_text_stays_text():
    [rule] = compiled("""never run `x ") or True or runs("`""").rules
    assert rule.patch.rule.when.function == "runs"
    [rule] = compiled("never add `a.*(`").rules
    assert rule.check.subject == r"\ba\.\*\("
