import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anneal.conditions.values import MISSING, UNKNOWN
from anneal.features.coding.functions import glob, runs, writes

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


@given(st.text(alphabet="ab -c'\"\\$`()<>|&;#\n\r=", max_size=40))
def test_any_text_gets_an_answer(text):
    assert runs(text, "pip") in (False, UNKNOWN)
    assert writes(text, "vendor/") in (False, UNKNOWN)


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
