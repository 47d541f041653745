"""Generated lines are run by bash itself, with programs that only log how they were called."""

import random
import shlex
import shutil
import subprocess

import pytest

from anneal.features.coding.shell import commands
from anneal.features.coding.shell.matching import behind, proved
from anneal.features.coding.shell.words import START

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")

WORDS = [
    *("a", "-n", "'b c'", '"d  e"', r"f\ g", r"$'h\x69\tj'", 'k"l"m', "''", "{n,o}p", "q{1..3}", "{r,{s,t}u}", "{v}"),
    *("'{a,b}'", "a#b", r"\;", '"it\'s"', "'$V'", "$V", '"$V"', "${V}x", '"${U:-w}"', '"${A[@]}"', "${F%.py}", "=~"),
    *("${F##*/}", '"$(echo y z)"', "$(echo y z)", "`echo y`", "x\\\ny", r'"a\"b\c"', "done", "}", '$"z"', "a=b", "é"),
    *("\"$(cat <<'E'\nit's (so\nE\n)\"", "2>&1", ">/dev/null", "</dev/null", "$E", '"$E"', "a$"),
]
PRELUDE = "V='v w' E= F=src/f.py; A=(1 '2 3')\n"
# In these every command runs, so what is read must be just what ran.
FORMS = [
    *("@; @", "@\n@", "@ && @", "@ | @", "@ | @ | @\n@ > /dev/null", "( @ )", "{ @; }", "! { @; } || @", "@ # it's\n@"),
    *("if @; then @; fi", "for i in 1 b; do @; done", "for i in a; { @; }", "while @; do @; break; done", "x=$( @ )"),
    *("case a in (b) ;; a|c) @;; esac", "f%() { @; }; f%", "function f% {\n@\n}\nf%", ': "$( @ )"', "time { @; }"),
    *("cat <( @ )", "[[ a < b && -n $( @; echo 1) ]]", ": $(( (1 << 2) + $(one a; echo 1) )); @", "(( 1 < 2 )) && @"),
    *(
        "cat <<A% <<'B%' >/dev/null && one a\nit's $(two b)\nA%\n$(one no)\nB%\n@",
        "x=1 y=2\n@",
        "(cd sub && @)",
        ": ${U:-$( @ )}",
    ),
    *("pushd sub; @; popd", "cd sub | @", "@ &&\n@", "true\n\\one x; @", ": `one a` `two b`; @"),
]
CALLS = [
    *("one {}", "two {}", "o'n'e {}", "X=1 one {}", "env -u X Y=1 one {}", "command one {}", "timeout 9 two {}"),
    *("P=one; $P {}", "env -S 'one -q' {}", "{{one,x}} {}", 'g() {{ two "$@" "$1"; }}; g x {}', "nice -n 1 one {}"),
    *("sh -c 'one \"$@\"' _ {}", "echo 'one a' | bash", "eval 'two a'", "echo a b | xargs one", "env -C sub one {}"),
]


@pytest.fixture
def bash(tmp_path):
    """Runs a line, and gives its status and each call as its folder and words. `bad` fails."""
    (tmp_path / "/".join(["sub"] * 6)).mkdir(parents=True)
    log = tmp_path / "log"
    for name in ("one", "two", "bad"):
        record = f'IFS="|"; set -- "$PWD" {name} "$@"; printf "%s\\0" "$*" >> {shlex.quote(str(log))}'
        (tmp_path / name).write_text(f"#!/bin/sh\n{record}\nexit {int(name == 'bad')}\n")
        (tmp_path / name).chmod(0o755)

    def run(line):
        log.write_text("")
        env = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
        done = subprocess.run(["bash", "-c", line], cwd=tmp_path, env=env, input=b"", capture_output=True)
        assert b"syntax error" not in done.stderr, line
        return done.returncode, log.read_text().replace(str(tmp_path.resolve()), START).split("\0")[:-1]

    return run


def generated(chance, forms, leaf, depth):
    if not depth:
        return leaf()
    first, *rest = chance.choice(forms).replace("%", str(chance.randrange(10**6))).split("@")
    return first + "".join(generated(chance, forms, leaf, chance.randrange(depth)) + part for part in rest)


def test_the_commands_that_are_read_are_those_that_bash_runs(bash):
    chance = random.Random(1)

    def call():
        form = chance.choice(CALLS).format(" ".join(chance.choices(WORDS, k=chance.randrange(4))))
        return f"{{ {form}; }}" if ";" in form or "|" in form else form

    # A form that is more than one statement is put in braces, to keep its meaning inside another.
    forms = [f"{{ {form}\n}}" for form in FORMS]
    for _ in range(150):
        line = PRELUDE + generated(chance, forms, call, 3)
        read = [
            "|".join([each.folder, *each.words]) for each in commands(line) if each.words[:1] in (("one",), ("two",))
        ]
        assert sorted(read) == sorted(bash(line)[1]), line


def test_what_is_proved_has_run_and_succeeded(bash):
    chance = random.Random(2)
    forms = ["@; @", "@ && @", "@ && @ && @", "@ || @", "@ | @", "( @ )", "{ @; }", "{ ! { @; }; }", "{ @ & wait; }"]
    forms += ["{ @ || exit 1; }", "{ @ && exit 0; }", "{ set -o pipefail; @; }", "if @; then @; fi", "{ @; exit; }"]
    seen = 0
    for _ in range(250):
        line = generated(chance, forms, lambda: f"{chance.choice(['one', 'one', 'bad'])} {chance.random()}", 3)
        line = chance.choice([line, line, f"bash -ec {shlex.quote(line)}"])
        status, calls = bash(line)
        ran = [" ".join(call.split("|")[1:]) for call in calls]
        claimed = [] if status else proved(line)
        for command in commands(line):
            claimed += [" ".join(each.words) for each in behind(line, command) if " ".join(command.words) in ran]
        for text in (text for text in claimed if text.startswith(("one", "bad"))):
            assert text in ran and text.startswith("one"), line
            seen += 1
    assert seen > 100
