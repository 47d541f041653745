import codecs
from pathlib import Path

import pytest

from anneal.errors import InputError
from anneal.features.coding.rule_files import sources
from anneal.features.coding.rule_files.markdown import statements_in


def rules(text):
    return [(each.line, each.in_full) for each in statements_in(text) if each.role == "rule"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("This is a shop.\nIt has a cart. Never edit\n`a. B` by hand.", [(2, "Never edit `a. B` by hand.")]),
        ("NEVER:\n- touch `a`\n  - or `b`\n", [(2, "NEVER: touch `a`"), (3, "NEVER: touch `a`: or `b`")]),
        ("## Forbidden\n\n1. `pip`\n\n## Layout\n\n- `src`", [(3, "Forbidden: `pip`")]),
        (
            "Before committing, run:\n```sh\n# all\n$ make \\\n lint # x\n```",
            [(4, "Before committing, run: `make lint`")],
        ),
        ("To build it:\n\n```sh\nmake\n```\n\n```md\n- Never use pip\n```", []),
        ("Never use these:\n```sh\npip  # bad\nuv  # good\n```", [(1, "Never use these:")]),
        ("| Do | Don't | Why |\n|-|-|-|\n| `uv` | `pip` | speed |", [(3, "Use `uv` instead of `pip`")]),
        ("| ✅ Do | ❌ Don't |\n|-|-|\n| Ask | Guess |", [(3, "✅ Do: Ask"), (3, "❌ Don't: Guess")]),
        ("> [!WARNING]\n> Never use sudo.", [(2, "Never use sudo.")]),
        ("<!--\nNever use a.\n-->\n~~Never use b.~~ Never use `<!-- c -->`.", [(4, "Never use `<!-- c -->`.")]),
        ("<forbidden>\n    - `pip`\n</forbidden>\n- `uv`", [(2, "forbidden: `pip`")]),
        ("<details>\n<b>Never</b> push <branch>.\n</details>", [(2, "Never push <branch>.")]),
        ("Never push. Unless I ask.", [(1, "Never push. Unless I ask.")]),
        ("- Never push\n  - unless I ask", [(1, "Never push unless I ask")]),
        ("Don't use pip. Use uv instead.", [(1, "Don't use pip. Use uv instead.")]),
        ("Never use pip\nAlways use uv", [(1, "Never use pip"), (2, "Always use uv")]),
        ("**Never use pip. Avoid conda.**", [(1, "Never use pip."), (1, "Avoid conda.")]),
        ("- [ ] Run the tests\n\nBad example:\n- Never test", [(1, "Run the tests")]),
        ("- `XXX` has no place here\n- The cart is in `src`", [(1, "`XXX` has no place here")]),
        ("## Never push to main", [(1, "Never push to main")]),
    ],
)
def test_markdown_is_read_as_it_is_written(text, expected):
    assert rules(text) == expected


def test_a_long_rule_is_whole_and_too_deep_a_list_is_refused():
    rule = "Never use " + ", ".join(f"`tool{n}`" for n in range(3000))
    assert rules(rule) == [(1, rule)]
    assert len(rules("".join(f"{'  ' * n}- Never {n}\n" for n in range(30)))) == 30
    with pytest.raises(InputError, match="nested"):
        statements_in("".join(f"{'  ' * n}- Never {n}\n" for n in range(60)))


@pytest.mark.parametrize(
    ("matter", "globs"),
    [
        ("globs: *.ts,src/*.{js,jsx}", ["*.ts", "src/*.js", "src/*.jsx"]),
        ('globs: ["*.py", "a/**"]', ["*.py", "a/**"]),
        ('paths:\n  - "a/**"\n  - b/*.go', ["a/**", "b/*.go"]),
        ("globs: *.ts\nalwaysApply: true", []),
        ("globs:\nalwaysApply: false", []),
    ],
)
@pytest.mark.parametrize(("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")])
def test_front_matter_of_a_file_saved_on_windows(tmp_path, matter, globs, mark, encoding):
    text = f"---\ndescription: Never mind\n{matter}\n---\nNever use pip\n"
    (tmp_path / "a.mdc").write_bytes(mark + text.replace("\n", "\r\n").encode(encoding))
    [file], _ = sources.read([tmp_path], tmp_path)
    assert (file.globs, [(s.line, s.words) for s in file.statements]) == (globs, [(text.count("\n"), "Never use pip")])


def test_imports_are_followed_inside_the_project_only(tmp_path):
    root = tmp_path / "project"
    (root / "docs").mkdir(parents=True)
    (tmp_path / "out.md").write_text("Never use curl")
    (root / "link.md").symlink_to(tmp_path / "out.md")
    (root / "CLAUDE.md").write_text("See @docs/a.md, `@b.md` and me@c.md.\n@../out.md @link.md @none.md @types/node")
    (root / "docs/a.md").write_text("@../CLAUDE.md\nNever use pip")
    files, notes = sources.read([root / "CLAUDE.md"], root)
    assert [(file.name, file.imported_by) for file in files] == [("CLAUDE.md", ""), ("docs/a.md", "CLAUDE.md")]
    assert ["outside" in note for note in notes] == [True, True, False]


@pytest.mark.parametrize(
    ("name", "folder"),
    [("web/AGENTS.md", "web"), ("web/.cursor/rules/a.mdc", "web"), (".claude/CLAUDE.md", ""), ("docs/a.md", "")],
)
def test_the_folder_that_a_file_is_for(tmp_path, name, folder):
    (tmp_path / Path(name).parent).mkdir(parents=True)
    (tmp_path / name).write_text("")
    assert sources.read([tmp_path / name], tmp_path)[0][0].folder == folder
