"""Rules that stand in a fenced block: a template for commit messages, or a warning in a tree of folders."""

import re
from collections.abc import Iterator, Sequence

_TEMPLATE = re.compile(
    r"(?i)<?type>?(?:\[?\(<?scope>?\)\]?|\[optional scope\])?!?: .+"
    r"|\[(?:area|component|module)\] .+"
)
_ENTRY = re.compile(r"([\s│├└─|`+-]*)([\w.@*/-]+)(?:\s+(?:#|//|←|<-|[—–-])?\s*(.*))?")  # noqa: RUF001
_HANDS_OFF = re.compile(
    r"(?i)\b(?:do not|don't|never) (?:hand-|manually )?(?:edit|modify|touch)\b"
    r"(?: by hand| manually| directly)?\W*$"
)


def rules_in_block(lines: Sequence[str], titles: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Each as a sentence, after its line's place in the block. `titles` are what the block stands under."""
    if lines and _TEMPLATE.fullmatch(lines[0]) and any("commit" in title.lower() for title in titles[-2:]):
        yield 0, f"Commit format: `{lines[0]}`"
    entries = [(at, entry) for at, line in enumerate(lines) if (entry := _ENTRY.fullmatch(line.rstrip()))]
    # A tree with one root begins with the project's own name, or with some folder in it.
    has_root = sum(not entry[1] for _, entry in entries) == 1
    above: list[tuple[int, str]] = []
    for at, entry in entries:
        depth, name = len(entry[1]), entry[2]
        above = [each for each in above if each[0] < depth]
        if _HANDS_OFF.search(entry[3] or "") and re.search(r"/|\.\w", name):
            path = "".join(f"{folder.rstrip('/')}/" for _, folder in above) + name
            hand = " by hand" * bool(re.search(r"(?i)generat|built|build|output|hand|manual|direct", entry[3]))
            if not has_root or above or hand:
                yield at, f"Never edit `{'**/' * ('/' in path.rstrip('/'))}{path}`{hand}"
        if depth or not has_root:
            above.append((depth, name))
