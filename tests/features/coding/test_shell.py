import shlex

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from anneal.conditions.values import MISSING, UNKNOWN
from anneal.features.coding import functions
from anneal.features.coding.functions import glob, proved, runs, writes
from anneal.features.coding.paths import CallPlace
from anneal.features.coding.shell.powershell import as_bash

PROGRAMS = st.sampled_from(
    ["pip", "pip3", "/usr/bin/pip", ".venv/bin/pip3.11", "python -m pip", "python3 -Im pip", 'p"i"p']
)
PREFIXES = st.lists(
    st.sampled_from(["sudo", "sudo -u root", "env A=1", "nohup", "timeout -s KILL 5", "uv run"]), max_size=3
)
SURROUNDINGS = [
    *("cd x && {}", "ls | {}", "{} | tee out", "( {} )", "true; {}", "false || {}", "ls\n{}", "# it's fine\n{}"),
    *("echo $( {} )", 'echo "$( {} )"', "if true; then {}; fi", "for a in b; do {}; done", "cat <( {} )", "{{ {}; }}"),
]
LAYERS = st.lists(st.sampled_from([*SURROUNDINGS, "bash -c", "sh -ec", "eval"]), max_size=4)


def wrapped(text, layers):
    for layer in layers:
        text = layer.format(text) if "{}" in layer else f"{layer} {shlex.quote(text)}"
    return text


@given(PROGRAMS, PREFIXES, LAYERS)
def test_a_command_is_seen_through_any_wrapping(program, prefixes, layers):
    text = wrapped(" ".join(["B=2", *prefixes, program, "-q install requests"]), layers)
    assert runs(text, "pip install") is True
    assert runs(text, "pip uninstall") is False


@given(PROGRAMS, PREFIXES, LAYERS, st.sampled_from(["echo", "git commit -m", "grep -r", "python -c"]), LAYERS)
def test_a_command_that_is_only_mentioned_is_not(program, prefixes, inner, speaker, outer):
    mention = shlex.quote(wrapped(f"{program} install requests", inner))
    assert runs(wrapped(" ".join([*prefixes, speaker, mention]), outer), "pip install") is False


@given(st.text(alphabet="ab -c'\"\\$`()<>|&;#\n\r={},[]!~@", max_size=40))
@example("$@")
def test_any_text_gets_an_answer(text):
    assert runs(text, "pip") in (False, UNKNOWN)
    assert writes(text, "vendor/") in (False, UNKNOWN)
    assert runs(as_bash(text), "pip") in (False, UNKNOWN)
    assert runs("pip", text) in (False, UNKNOWN)


@pytest.mark.parametrize(
    ("text", "pattern", "answer"),
    [
        ('echo "pip install"', "pip install", False),
        ("echo pip install # ; pip install", "pip install", False),
        ("uv pip install x", "pip install", False),
        ("command -v pip", "pip", False),
        ("cat <<'E'\npip install $(pip install)\nE\nls", "pip install", False),
        ("cat <<E\n$(pip install)\nE", "pip install", True),
        ("bash <<E\npip install x\nE", "pip install", True),
        ("pip \\\n install x 2>&1", "pip install", True),
        ("echo `pip install x`", "pip install", True),
        ("git -C app push origin main -f", "git push --force", True),
        ("git push --force-with-lease", "git push --force", False),
        ("git stash push", "git push", False),
        ("rm -f -R build", "rm -rf", True),
        ("rm -f build", "rm -rf", False),
        ("find . -exec rm -rf {} +", "rm -rf", True),
        ("ls | xargs -n 1 rm", "rm", True),
        ("sudo ls", "sudo", True),
        ("(" * 100, "pip", UNKNOWN),
        (MISSING, "pip", UNKNOWN),
    ],
)
def test_runs(text, pattern, answer):
    assert runs(text, pattern) is answer


def test_writes():
    for text in ("echo x >> vendor/a", "cd vendor && rm a", "sed -i s/a/b/ vendor/a", "ls | sudo tee ./vendor/a"):
        assert writes(text, "vendor/") is True
    for text in ("cat vendor/a > b", "cp vendor/a b", "(cd vendor); rm a", "sed s/a/b/ vendor/a", "rm vendor/../a"):
        assert writes(text, "vendor/") is False


def test_glob():
    assert glob(["a.py", "out/run.log"], "*.log") is True
    assert glob("app/[id]/page.tsx", "app/[id]") is True
    assert glob("src/a/b/c.py", "src/**/*.py") is True
    assert glob("lib/dist/a", "./dist") is False
    assert glob("catalog", "*.log") is False
    assert glob([1], "*.log") is UNKNOWN


# A pattern, lines that it means, and lines that it does not.
SPELLINGS = [
    (
        "git commit --no-verify",
        ["git commit -n", "git commit -anm fix", "git commit --no-veri", "git -C a -c core.hooksPath=/dev/null commit"],
        ["git commit -m '--no-verify'", "git commit -mn", "git commit -am -n", "git commit -- -n", "git commit -uno"],
    ),
    ("git commit -n", ["git commit --no-verify", "f() { git commit $'\\x2dn'; }; f", "o=-n; git commit $o"], []),
    ("sudo git commit -n", ["sudo -u a git commit --no-verify"], ["git commit -n"]),
    (
        "--no-verify",
        ["git push --no-verify", "sudo git commit -n", "cargo publish --no-verify"],
        ["git push -n", "sudo git commit -m --no-verify", "echo --no-verify", "grep -r -- --no-verify ."],
    ),
    ("git push --force", ["git push origin +main", "git push -uf a b"], ["git push -o f", "git push --follow-tags"]),
    ("git push origin main", ["git push -u origin HEAD:refs/heads/main"], ["git push origin main:other"]),
    ("git push origin release/*", ["git push origin release/1"], ["git push origin main"]),
    ("git push --force <remote> [branch]", ["git push -f origin"], ["git push origin"]),
    ("git push:*", ["git push"], ["git pull"]),
    ("git branch -D", ["git branch --delete --force a", "git branch -df a"], ["git branch -d a"]),
    ("git add .", ["git add ./", "git stage -- ."], ["git add ./a"]),
    ("git add -A", ["git add --all"], ["git commit --all"]),
    ("rm -rf *", ["rm -fr ./*", "rm --rec --force *"], ["rm -rf build"]),
    ("rm -rf ~", ["rm -rf $HOME/"], ["rm -rf ~/a"]),
    (
        "HUSKY=0 git commit",
        ["export HUSKY=0; git commit", "env HUSKY=0 git commit"],
        ["HUSKY=1 git commit", "git commit"],
    ),
    ("HUSKY=0", ["HUSKY=0 git push"], ["echo HUSKY=0"]),
    ("npm install <package>", ["npm i a", "npm --prefix web add a"], ["npm install", "npm run i a"]),
    ("npm install -g", ["npm i --global a"], ["npm i a"]),
    ("npm test", ["npm t", "npm run test", "npm run-script test"], ["npm run build test"]),
    ("yarn lint", ["yarn run lint"], ["yarn add lint"]),
    ("yarn install", ["yarn"], ["yarn --version"]),
    ("docker compose down -v", ["docker-compose -f a.yml down --volumes"], ["docker compose down"]),
    ("docker-compose", ["docker-compose up"], ["docker compose up"]),
    ("pip3 install", ["pip3 install a"], ["pip install a"]),
    ("find -delete", ["find . -delete"], ["find . -depth -ls -name a"]),
    ("make test", ["make -j 4 lint test"], ["make -C test"]),
    ("pnpm run", ["pnpm run dev"], ["pnpm add a"]),
    ("jest", ["yarn jest", "pnpm --filter a exec jest", "uv --directory a run npx jest"], ["yarn add jest"]),
    ("git checkout -- <file>", ["git checkout HEAD -- a"], ["git checkout main"]),
    ('git commit -m "..."', ["git commit -m a"], ["git commit"]),
    ("git push --force*", ["git push --force-with-lease", "git push -f"], ["git push"]),
    ("cat >", ["cat > a <<E"], ["cat a", "cat a 2>/dev/null"]),
    ("pytest -k slow", ["pytest -xk slow"], ["pytest -k fast"]),
    (
        "pip install",
        ["f() { pip install a; }", "trap 'pip install a' EXIT", "$(which pip) install", "if (pip install"],
        [],
    ),
]


@pytest.mark.parametrize(("pattern", "meant", "others"), SPELLINGS)
def test_a_pattern_means_each_spelling_and_no_other_command(pattern, meant, others):
    assert [text for text in meant if runs(text, pattern) is not True] == []
    assert [text for text in others if runs(text, pattern) is not False] == []


@pytest.mark.parametrize(
    "text",
    [
        "$(" * 40,
        "a " * 30_000,
        "echo " + "{a,b}" * 30,
        "x=aa;" + "x=$x$x;" * 40,
        "eval " * 99,
        '"${a:-' * 99,
        "f() " * 99,
    ],
    ids=range(7),
)
def test_a_line_past_the_limits_is_unknown(text):
    assert runs(text, "pip") is UNKNOWN
    assert writes(f"rm vendor/a; {text}", "vendor/") is True


def test_what_a_lines_success_proves():
    for text in ("pytest", "cd a && pytest -q 2>&1", "set -o pipefail; pytest | tail", "pytest || exit 1; ls"):
        assert runs(" && ".join(proved(text)), "pytest") is True, text
    hidden = ["pytest | tail", "pytest || true", "pytest; ls", "pytest &", "! pytest", "ls || pytest", "echo $(pytest)"]
    for text in (*hidden, "uv run pytest --version", "pytest --co", "bash -c 'pytest | tail'", "set -e; pytest; ls"):
        assert runs(" && ".join(proved(text)), "pytest") is False, text
    assert proved("bash -ec '{ pytest && ls; }; pwd'") == ["pwd"]
    assert proved("pytest || { ls || exit 1; }") == []
    assert proved("pytest || { echo failed; exit 1; }") == ["pytest"]


ON_MAIN = CallPlace("/tmp/project", "/tmp/project/src", "/home/ann", "main")


@pytest.mark.parametrize(
    ("name", "operands", "true", "false"),
    [
        (
            "runs_a",
            ["test runner"],
            ["uv run pytest", "npm run test:unit", "./gradlew test"],
            ["pytest -h", "npm i jest"],
        ),
        ("runs_a", ["linter"], ["npx eslint .", "pnpm run lint", "python -m ruff check"], ["ruff format", "make"]),
        ("runs_a", ["type checker"], ["npm run type-check", "npx tsc --noEmit"], ["tsc --version"]),
        ("adds_package", ["*"], ["npm i -D a", "uv add a", "pip install a==1"], ["npm i", "pip install -r a -e ."]),
        ("adds_package", ["@a/b"], ["yarn add @a/b@2"], ["yarn add b"]),
        (
            "runs_outside",
            ["rm -rf", "/tmp", ON_MAIN],
            ["rm -rf a", "rm -rf /tmp/a ~/b", "rm -rf /tmp/../etc", "rm -rf /tmp", "rm -rf /tmpfiles"],
            ["rm -rf /tmp/a", "cd /tmp/a && rm -rf b", "d=$(mktemp -d); rm -rf $d", "rm a", "rm -rf /tmp/$X"],
        ),
        ("runs_outside", ["rm -rf", "/tmp", ON_MAIN._replace(home="/tmp/ann")], ["rm -rf ~/a"], ["rm -rf /tmp/a"]),
        ("runs_outside", ["rm -rf", ".", ON_MAIN], ["rm -rf ../../a", "rm -rf ~"], ["rm -rf ../a"]),
        (
            "pushes_to",
            ["main", ON_MAIN],
            ["git push", "git push origin HEAD", "git push origin a:main", "git switch -c a; git push --all"],
            ["git push origin a", "git checkout -b a && git push", "git push --tags", "git push -n"],
        ),
        ("force_pushes_to", ["main", ON_MAIN], ["git push -f", "git push a +main"], ["git push", "git push -f a b"]),
        ("commits_on", ["main", ON_MAIN], ["git checkout a.py; git commit"], ["git switch a && git commit"]),
        ("stages", [".env"], ["git add -f .env", "git commit .env"], ["git commit -m .env", "git rm --cached .env"]),
    ],
)
def test_the_other_functions(name, operands, true, false):
    function = getattr(functions, name)
    assert [text for text in true if function(text, *operands) is not True] == []
    assert [text for text in false if function(text, *operands) is not False] == []


def test_what_only_running_would_show_is_unknown():
    assert functions.runs_outside("rm -rf $X/a", "rm -rf", "/tmp") is UNKNOWN
    assert functions.pushes_to("git push", "main") is UNKNOWN


def test_a_host_that_gives_no_place_is_still_guarded():
    assert glob("/srv/app/migrations/a.py", "migrations/") is True
    for text in ("rm /srv/db/migrations/a", "rm -r db", "cp -t db/migrations a", "cp -r a/migrations db", "rm db/m*/a"):
        assert writes(text, "db/migrations/") is True, text
    for text in ("rm -r build", "rm *.log", "cp a db", "cp db/migrations/a /tmp", "find . -name '*.pyc' -delete"):
        assert writes(text, "db/migrations/") is False, text
