"""From a sentence that rejects some code to the lines for which the agent is sent back."""

import pytest

from anneal.errors import InputError
from anneal.features.coding import remarks, rules
from anneal.features.coding.chat import grounding
from anneal.features.coding.chat.checks import ChatCheck, patch_of
from anneal.features.coding.chat.compiler import CompiledRule
from anneal.features.coding.chat.forms import checks_in
from anneal.services.settings import ChatSettings
from anneal.services.unlocked import JobTransactions
from anneal.services.workspace import Workspace


def checks(sentence):
    return [check for check in checks_in(sentence, ["Rules"]) if check.kind != "hint"]


def enforce(ruled, sentence):
    (check,) = checks(sentence)
    ruled.enforce(check.kind, check.subject, check.other, bad=check.bad, good=check.good)


# A line that begins with "!" is at fault.
@pytest.mark.parametrize(
    ("sentence", "files"),
    [
        ("Use `<Picture>`, never a bare `<img>`.", {"a.tsx": "// é <img>\n<Picture />\n!<img\n/>", "a.md": "<img>"}),
        ("Use `Button` instead of a raw `<button>`.", {"a.tsx": "!<button>", "src/ui/b.tsx": "<button>"}),
        ("Don't use raw colors (`text-red-600`).", {"a.tsx": '!"hover:bg-sky-100"\n"bg-primary text-redact"'}),
        ("No arbitrary Tailwind values.", {"a.tsx": '!"m-1 w-[13px]"\n"data-[open]:flex"\nlet a = b-c[0]'}),
        ("No hex colors.", {"a.tsx": '!"#1a2b3c"\n"see #123"\n<a href="#add" />', "theme.ts": '"#1a2b3c"'}),
        ("No inline styles.", {"a.tsx": '!<p style={{ top: 0 }} />\n<p style={{ "--x": 1 }} />'}),
        ("Use `?`, not `lock().unwrap()`.", {"a.rs": "!m.lock(f(1)).unwrap();\nm.unlock().unwrap();\nx.unwrap();"}),
        ("Use `===`, never `==`.", {"a.js": "!a == b\na === b\na !== b\na == null", "b.py": "a == b"}),
        ("`@Inject` is banned.", {"A.java": "!@Inject\n@Injectable"}),
        ("No em dashes anywhere.", {"a.md": "!a \u2014 b\na - b", "CLAUDE.md": "\u2014"}),
        ("Use spaces, not tabs.", {"a.py": "!\tpass\n    pass", "b.go": "\treturn", "Makefile": "\techo"}),
        ("No force unwraps.", {"a.swift": "!a!.b\na != b\nif !a {}\n@IBOutlet var v: UIView!"}),
        ("No class components.", {"a.tsx": "!class A extends Component {}\nclass ErrorBoundary extends Component {}"}),
        ("Read `process.env` only in `src/env.ts`.", {"src/a.ts": "!process.env.A", "src/env.ts": "process.env.A"}),
        ("Never call `fetch()` directly; go through `lib/http.ts`.", {"a.ts": "!fetch(u)", "lib/http.ts": "fetch(u)"}),
        (
            "`src/shop` must not import from `src/core`.",
            {
                "src/shop/a.ts": '!import "../core/db"\n!import "@/core"\nimport "@angular/core"\nimport "./score/a"',
                "src/shop/b.py": "!from src.core import db\nimport hardcore",
                "src/c.ts": 'import "./core/db"',
            },
        ),
        (
            "No parent imports.",
            {"a/b.py": "!from .. import c\nfrom . import d", "a/e.ts": '!import "../f"\nimport "./g"'},
        ),
        ("Only `web/` may import Flask.", {"a.py": "!import flask", "web/b.py": "import flask"}),
    ],
)
def test_only_the_rejected_code_sends_the_agent_back(ruled, sentence, files):
    enforce(ruled, sentence)
    lines = {name: text.split("\n") for name, text in files.items()}
    ruled.edit({name: "\n".join(line.removeprefix("!") for line in each) for name, each in lines.items()})
    marked = [f"{name}:{n}" for name, each in lines.items() for n, line in enumerate(each, 1) if line[:1] == "!"]
    assert ruled.faults() == sorted(marked)


@pytest.mark.parametrize(
    "sentence",
    [
        "Use `Decimal` for prices, not `Math.round()`.",
        "Use `<Link>` for internal links, not `<a>`.",
        "Use the `NavItem` component, never a raw `<a>`.",
        "`load()` returns a list, not `Result.Empty`.",
        "There is no `useCart()` hook yet.",
        "Don't call `db.commit()` inside a loop.",
        "If the page is static, use `<Image>`, not `<img>`.",
        "Use `<Image>`, not `<img>`, unless it is an icon.",
        "Use `store.save_all()`, not `save_all()`.",
        "Never use em dashes in headings.",
        "The worker does not use `time.sleep`.",
        "`src/http.ts` — the client; never `fetch()`.",
        "Never use `useEffect` — for loading data.",
        "Use `Cargo.toml`, not `build.rs`.",
        "Use a sidebar, not tabs.",
        "Every file must start with `// Copyright <year>`.",
    ],
)
def test_a_narrower_rule_or_a_description_bans_nothing(sentence):
    assert checks(sentence) == []


def test_a_character_that_replies_must_not_have_is_not_banned_in_files():
    assert [check.kind for check in checks_in("No em dashes.", ["Communication style"])] == ["hint"]


def test_a_commit_that_does_nothing_needs_no_run_before_it(ruled):
    ruled.enforce("run_before", "the linter", "git commit")
    ruled.edit({"app.py": "x = 2\n"})
    ruled.judges(["git commit -am x"], ["git commit --help", "git commit --dry-run"])


def test_only_new_files_need_the_header(ruled):
    enforce(ruled, "Every new source file must start with `// SPDX-License-Identifier: MIT`.")
    ruled.edit({"app.py": "x = 2\n", "a.py": "# SPDX-License-Identifier: MIT\n", "b.py": "y = 1\n", "c.md": "text\n"})
    assert ruled.faults() == ["b.py"]


def test_a_generated_file_is_known_by_its_head_or_its_name(ruled):
    files = {"a.go": "// Code generated by wire. DO NOT EDIT.\n", "b_pb2.py": "x = 1\n"}
    others = {"c.py": "# Generated by Django 5\n", "gen.go": 'const head = "// Code generated. DO NOT EDIT."\n'}
    ruled.commit(files | others)
    enforce(ruled, "Never edit generated files.")
    answers = {name: ruled.permission("Edit", file_path=str(ruled.root / name)) for name in files | others}
    assert answers == dict.fromkeys(files, "deny") | dict.fromkeys(others)


@pytest.mark.parametrize(
    ("sentence", "paths"),
    [
        ("Leave no .tmp0 files.", {"*.tmp0"}),
        ("Never commit build output (target/, out/).", {"target/", "out/"}),
        ("Never edit build output: `.next/`, `dist/`.", {".next/", "dist/"}),
    ],
)
def test_paths(sentence, paths):
    assert {check.subject for check in checks(sentence)} == paths


def test_a_models_pattern_must_spare_ordinary_code():
    def is_refused(pattern, bad):
        check = ChatCheck("never_match", pattern, bad=bad, words="a rule")
        return any(not each.doubts for each in grounding.objections(check, "No blocking calls.", ChatSettings()))

    assert not is_refused(r"readFileSync\(", "readFileSync(a)")
    assert is_refused(r"\w+\(", "readFileSync(a)")
    with pytest.raises(InputError, match="no RE2 pattern"):
        patch_of(ChatCheck("never_match", "(?<=a)b", bad="ab"), ChatSettings())


def test_a_stored_ban_that_fires_inside_words_is_reported_until_it_is_told_again(tmp_path):
    old = ChatCheck("never_add", "any", words="never add `any`", bad="any")
    with Workspace(tmp_path / ".anneal", create=True) as workspace:
        with workspace.writing(None) as tx:
            key = rules.tell(tx, CompiledRule(old, patch_of(old, ChatSettings()))).key
        db = JobTransactions(workspace, tx.process, tx.actor)
        rules.enact(db, [key])

        def notes(*words):
            said = remarks.gather(workspace.folder, words, ())
            return remarks.propose(db, said, model=None, until=None, release=True, with_pending=False).notes

        assert "inside longer words" in notes()[0]
        assert notes(old.words) == []
