import re

import pytest

from anneal.features.coding.chat.checks import whole_words

RULES = "Never use `any`, `as any`, console.log(), lodash, TODO or @ts-ignore.\n"
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
SUM_TESTS = (
    "def test_adds():\n    assert add(1, 2) == 3\n\n\ndef test_fails():\n    with raises(TypeError):\n        add()\n"
)


@pytest.mark.parametrize(
    ("check", "files"),
    [
        (
            ("never_construct", "any type"),
            {
                "a.ts": "!let a: any\n!f(b as any)\n!let c = <any>d\n!let e: any[]\n!let f: Record<string, any>\n"
                "!type G = { [K in any]: 1 }\n"
                "!type G = any\n!let h = `${i as any}`\nconst company = 1 // as any\n/*\nlet a: any\n*/\n"
                "let s = 'a: any'\nlet t = `\nb: any`\nf(1, expect.any(String))\nlet o = { any: 1, b: anyone }\n"
                "let r = /'/; let u = ': any'\nPromise.any([])",
                "b.tsx": "<p>It's the same as any other, any day</p>\n!<A b={c as any} />",
                "c.py": "found = any(items)",
            },
        ),
        (
            ("never_construct", "any type", "python"),
            {"a.py": "from typing import IO, Any\n!def f(a: dict[str, Any]): ...\n!b: typing.Any\nany(b)"},
        ),
        (
            ("never_code", "console.log", "!tests"),
            {
                "src/a.js": "!console.log(1)\n// console.log(1)\nmyconsole.log(1)\nconsole.logs\nf('console.log')",
                "src/a.test.js": "console.log(1)",
                "tests/helper.js": "console.log(1)",
            },
        ),
        (("never_code", "console.*", "src/"), {"src/a.ts": "!console.warn(1)\nconsole", "src/a.md": "console.log"}),
        (
            ("never_code", "eval()"),
            {"a.py": '!eval (text)\nmodel.eval()\nliteral_eval(text)\n"""\neval(text)\n"""\n# eval(text)'},
        ),
        (
            ("never_code", ".unwrap()", "rust"),
            {"a.rs": '!fn f<\'a>(x: &\'a X) { x.unwrap() }\nx.unwrap_or(1)\nr#"a".unwrap()"#', "a.ts": "x.unwrap()"},
        ),
        (("never_code", "==", "javascript"), {"a.js": "!a == b\na === b\na !== b"}),
        (("never_code", "!important", "css"), {"a.css": "!a { top: 0 !important }\n/* !important */"}),
        (
            ("never_comment", "@ts-ignore"),
            {"a.ts": "!// @ts-ignore\n!/* @ts-ignore */\n// @ts-expect-error\nlet a = '// @ts-ignore'"},
        ),
        (
            ("never_comment", "# type: ignore"),
            {"a.py": "!f()  # type:ignore[misc]\na = '# type: ignore'\ntype: ignore"},
        ),
        (("never_comment", "TODO"), {"a.go": "!// TODO: more\ncontext.TODO()\n// TODOS"}),
        (
            ("never_use", "lodash"),
            {
                "a.ts": "!import _ from 'lodash'\nimport {\n  map,\n!} from \"lodash/fp\"\n!require('lodash')\n"
                "import a from 'lodash-es'\nimport b from './lodash'\n// import 'lodash'\nlet c = \"from 'lodash'\""
            },
        ),
        (
            ("never_use", "os.path"),
            {"a.py": "!import sys, os.path\nfrom os import (\n    sep,\n!    path as p,\n)\nimport os.pathlib"},
        ),
        (("never_use", "log"), {"a.go": 'import (\n\t"fmt"\n!\t"log"\n\t"logger"\n)\nvar a = "log"'}),
        (
            ("never_construct", "wildcard import"),
            {
                "a.py": "!from os import *\nfrom os import path\n'''\nfrom os import *\n'''",
                "A.java": "!import java.util.*;\nimport java.util.List;",
                "a.rs": "!use std::io::*;\nuse super::*;",
                "a.ts": "!import * as fs from 'fs'\nimport fs from 'fs'",
            },
        ),
        (
            ("never_construct", "relative import", "python"),
            {"a.py": "!from . import b\n!from ..c import d\nfrom a.b import c", "a.ts": "import a from './a'"},
        ),
        (
            ("never_construct", "non-null assertion"),
            {"a.ts": "!a!.b\n!f(c[0]!)\nif (!a && b != c) {}\n!d = e.f!\nHello!"},
        ),
        (("never_construct", "default export"), {"a.js": "!export default a\nexport { a }\nswitch (a) { default: }"}),
        (("never_construct", "emoji"), {"a.py": "!print('\u2705')\n# © a → b ✓ 中文", "a.md": "\u2705"}),
        (("never_construct", "emoji", "markdown"), {"a.py": "print('\u2705')", "a.md": "!\U0001f680 Go"}),
        (
            ("never_construct", "secret"),
            {
                "a.py": f"!t = '{TOKEN}'\n!PASSWORD = 'h7Kq2" + "Lm9Zx4Rt8Vb'\napi_key = os.environ['API_KEY']\n"
                "api_key = 'your-api-key-goes-here-22'\ntoken = 'oauth2_access_token_v2'\n"
                "commit = '5fc520a9d2c44be1a07c3f6e8b1d9a7c2e4f6a80'",
                "notes.md": f"!{TOKEN}",
                ".env": TOKEN,
            },
        ),
        (
            ("never_skip_tests", "the tests"),
            {
                "test_a.py": "!@pytest.mark.skip\n!@pytest.mark.xfail(reason='')\n!self.skipTest('')\n"
                "@pytest.mark.slow\n# @pytest.mark.skip\ndef test_skip(): reader.skip(1)",
                "a.spec.ts": "!it.only('a', f)\n!describe.skip.each([])\n!xit('a', f)\nit('it.skip', f)\nquery.skip(1)",
                "a_test.go": '!t.Skip("later")\nreader.Skip(1)',
            },
        ),
        (
            ("never_skip_tests", "the tests"),
            {
                "src/a.rs": "!#[ignore]\n#[test]",
                "ATest.java": "!@Disabled\n@Test",
                "a_spec.rb": "!  xit 'a' do\n  skip = 1",
                "src/chart.ts": "fit('a')",
            },
        ),
        (("max_width", "10", "python"), {"a.py": "!x = 1234567\nx = 123456", "a.js": "x = 1234567"}),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, tuple) else "",
)
def test_the_lines_at_fault_are_named_and_no_others(ruled, check, files):
    """A line at fault is marked with `!`."""
    ruled.enforce(*check)
    lines = {path: text.split("\n") for path, text in files.items()}
    ruled.edit(
        {"CLAUDE.md": RULES} | {path: "\n".join(each.removeprefix("!") for each in lines[path]) for path in files}
    )
    marked = [f"{path}:{at}" for path in files for at, line in enumerate(lines[path], 1) if line.startswith("!")]
    assert ruled.faults() == sorted(marked)


def test_what_was_there_is_not_the_agents_doing_even_if_it_moves(ruled):
    old = "let first: any\n/*\n*/\nlet second = 2\n"
    ruled.commit({"a.ts": old, "b.ts": old})
    ruled.enforce("never_construct", "any type")
    (ruled.root / "b.ts").unlink()
    ruled.edit({"a.ts": old.replace("/*\n", "/*\nlet inside: any\n"), "c.ts": old})
    assert ruled.faults() is None
    ruled.edit({"c.ts": f"{old}let third: any\n"})
    assert ruled.faults() == ["c.ts:5"]


def test_a_banned_text_is_a_whole_word_and_not_in_the_rules_themselves(ruled):
    ruled.enforce("never_add", whole_words("any"), bad="any")
    ruled.edit({"a.ts": "const company = 1", "CLAUDE.md": RULES})
    assert ruled.faults() is None
    ruled.edit({"a.ts": "const company: any = 1"})
    assert ruled.faults() == ["a.ts"]


@pytest.mark.parametrize(
    ("line", "removed"),
    [
        ("sed -i s/test_adds/test_sums/ tests/test_sum.py", None),
        ("sed -i 's/(1, 2) == 3/(5, 6) > zero/' tests/test_sum.py", None),
        ("git mv tests/test_sum.py tests/test_add.py", None),
        ("tail -n 3 tests/test_sum.py > test_more.py && sed -i '5,$d' tests/test_sum.py", None),
        ("rm tests/helper.py app.py", None),
        ("sed -i 's/it(.adds./it(\"sums\"/' a.test.ts", None),
        ("sed -i '5,$d' tests/test_sum.py && echo 'def test_new(): pass' >> tests/test_sum.py", ["test_fails"]),
        ("sed -i '1,2s/^/# /' tests/test_sum.py", ["test_adds"]),
        ("mv tests/test_sum.py tests/old_sum.py", ["test_adds", "test_fails"]),
        ("git rm -q a.test.ts && git commit -m Tidy", ["adds"]),
        ("echo > lib.rs", ["parses"]),
    ],
)
def test_a_removed_test_is_found_and_a_renamed_or_moved_one_is_none(ruled, line, removed):
    others = {"a.test.ts": "it('adds', () => expect(add()).toBe(0))", "lib.rs": "#[test]\nfn parses() {}"}
    ruled.commit({"tests/test_sum.py": SUM_TESTS, "tests/helper.py": "def make(): ..."} | others)
    ruled.enforce("keep_tests", "the tests")
    ruled.edit({"notes.txt": ""})
    ruled.sh(line)
    faults = ruled.faults()
    assert (faults and [place.partition(": ")[2] for place in faults]) == removed


def test_each_manifest_shows_its_new_dependency_and_no_other_change(ruled):
    manifests = {
        "package.json": ('{"scripts": {"a": "V"}, "devDependencies": {"old": "V"+}}', ', "new": "1"'),
        "pyproject.toml": ('[dependency-groups]\ndev = ["old>=V"+]\n[tool.setuptools]\npackages = ["V"]', ', "new"'),
        "Cargo.toml": ('[package]\nname = "V"\n[dependencies]\nold = "V"\nownV = { path = ".." }\n+', 'new = "1"'),
        "go.mod": ("require (\n\told vV\n\tdeepV v1 // indirect\n+)", "\tnew v1\n"),
        "requirements/dev.txt": ("# V\n-r baseV.txt\nold==V\n+", "new[extra]"),
        "Gemfile": ("ruby 'V'\ngem 'old', 'V'\n+", "gem 'new'"),
        "a.csproj": ('<PackageReference Include="old" Version="V" />+', '<PackageReference Include="new" />'),
    }

    def texts(version, *, grown=False):
        filled = {path: text.replace("+", more * grown) for path, (text, more) in manifests.items()}
        return {path: re.sub("V(?!ersion)", version, text) for path, text in filled.items()}

    ruled.commit(texts("1"))
    ruled.enforce("never_dependency", "any")
    ruled.edit(texts("2"))
    assert ruled.faults() is None
    ruled.edit(texts("2", grown=True))
    assert ruled.faults() == sorted(f"{path}:new" for path in manifests)


def test_only_a_file_that_grows_is_held_to_the_limit(ruled):
    ruled.commit({"long.py": "a\n" * 5, "longer.py": "a\n" * 5})
    ruled.enforce("max_lines", "3")
    ruled.edit({"long.py": "b\n" * 5, "app.py": "c\n" * 3, "data.json": "1\n" * 9})
    assert ruled.faults() is None
    ruled.edit({"longer.py": "a\n" * 6, "new.py": "a\n" * 4})
    assert ruled.faults() == ["longer.py", "new.py"]


def test_only_the_agents_new_files_count_as_created(ruled):
    ruled.commit({"docs/old.md": "old"})
    ruled.enforce("never_create", "*.md", "README.md")
    ruled.edit({"docs/old.md": "edited", "web/README.md": "", "new.py": ""})
    assert ruled.faults() is None
    ruled.commit({"SUMMARY.md": "All done."})
    assert ruled.faults() == ["SUMMARY.md"]


def test_a_change_to_code_needs_one_to_the_changelog(ruled):
    ruled.enforce("change_with", "CHANGELOG.md")
    ruled.edit({"README.md": "words", "tests/test_a.py": "a = 1"})
    assert ruled.faults() is None
    ruled.edit({"app.py": "x = 2\n"})
    assert ruled.faults() == ["app.py"]
    ruled.edit({"CHANGELOG.md": "x is 2"})
    assert ruled.faults() is None
    ruled.hook("UserPromptSubmit", prompt="one more thing")
    ruled.edit({"app.py": "x = 2  # as the log says\n"})
    assert ruled.faults() is None


def test_a_command_is_owed_only_after_its_files_change(ruled):
    ruled.enforce("run_after", "make gen", "*.proto, schema/")
    ruled.edit({"app.py": "x = 2\n"})
    assert ruled.faults() is None
    ruled.edit({"api/a.proto": "message A {}"})
    assert ruled.faults() == ["api/a.proto"]
    ruled.succeeded("make gen")
    assert ruled.faults() is None
