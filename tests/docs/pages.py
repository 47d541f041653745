"""The manual's pages, as code blocks, links and headings.

A comment on the line before a block, which readers do not see, tells the tests how to treat it:

    <!-- save: PATH -->        the reader is told to save it there
    <!-- not run: REASON -->   it needs something that a test does not have
"""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
SHELL = ("bash", "console")
MARKER = re.compile(r"<!-- (save|not run): (\S.*) -->\n")


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str
    saved_as: str | None
    reason_not_run: str | None

    def commands(self) -> list[tuple[str, str]]:
        """Each command of a shell block, with the output that is shown for it."""
        text = self.text.replace("\\\n", "")
        if self.language == "bash":
            return [(line, "") for line in text.splitlines() if line.strip() and not line.startswith("#")]
        return [tuple(part.split("\n", 1)) for part in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]


@dataclass(frozen=True)
class Page:
    path: Path
    blocks: list[Block]
    links: list[str]
    anchors: set[str]

    def __str__(self) -> str:
        return str(self.path.relative_to(ROOT))


def read_page(path: Path) -> Page:
    tokens = MarkdownIt("commonmark").enable("table").parse(path.read_text(encoding="utf-8"))
    blocks, links, anchors = [], [], set()
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "html_block":
            assert MARKER.fullmatch(token.content), f"{path}: {token.content!r} is not a marker"
        elif token.type == "fence":
            marker = dict(MARKER.findall(before.content)) if before and before.type == "html_block" else {}
            place = f"{path.relative_to(ROOT)}:{token.map[0] + 1}"
            blocks.append(Block(place, token.info, token.content, marker.get("save"), marker.get("not run")))
        elif token.type == "inline":
            links += [child.attrs[key] for child in token.children for key in ("href", "src") if key in child.attrs]
            if before.type == "heading_open":
                anchors.add(re.sub(r"[^\w\- ]", "", token.content.lower()).replace(" ", "-"))
    return Page(path, blocks, links, anchors)


PAGES = {path: read_page(path) for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]}
BLOCKS = [block for page in PAGES.values() for block in page.blocks]
