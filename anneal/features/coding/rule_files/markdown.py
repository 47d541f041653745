# ruff: noqa: RUF001
"""The statements of a Markdown text, each with its line and with what it stands under."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from textwrap import dedent
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from anneal.errors import InputError
from anneal.features.coding.rule_files import wording
from anneal.features.coding.rule_files.blocks import rules_in_block

MAX_NESTING = 100  # the parser drops what lies deeper; a level of a list takes two

_SHELLS = ("", "bash", "sh", "shell", "zsh", "console", "fish", "powershell", "pwsh", "text", "txt")
_MARKUP = re.compile(
    rf"{wording.CODE_SPAN}|(?P<gone><!--(?s:(?!<!--).)*?-->|~~[^~\n]+~~|\[![A-Za-z]+\])"
    r"|<(?P<closes>/?)(?P<tag>[A-Za-z][\w-]*)(?: [^<>\n]*)?/?>"
)
_LAYOUT_TAGS = ("details", "summary", "div", "p", "ul", "ol", "li", "b", "i", "em", "strong", "span", "a", "sub", "sup")
_CONTRAST = re.compile(
    r"(?im)[✅❌✓✗]|(?:#|//).*\b(?:good|bad|wrong|right|(?:in)?correct|instead|not|don't|never|ok)\b"
)
_AGAINST = re.compile(
    r"(?i)[❌🚫⛔]|(?:don'?ts?|do not|never|avoid|forbidden|banned|bad|wrong|incorrect|instead of|not)(?: \w+)?\W*$"
)
_IN_FAVOUR = re.compile(
    r"(?i)(?:do'?s?|always|use|prefer(?:red)?|good|right|correct|instead|required)(?: \w+){0,2}\W*$"
)
_ASIDE = re.compile(r"(?i)why|reasons?|rationale|because|notes?|#|$")


@dataclass(frozen=True, slots=True)
class Statement:
    line: int
    words: str
    """One sentence, with its inline Markdown as written."""
    role: Literal["rule", "description", "lead", "example"]
    """By its wording. A `lead` is a heading or a lead-in, and like a description may yet prove to be a check."""
    headings: tuple[str, ...] = ()
    leads: tuple[str, ...] = ()
    """The lead-ins and list items that it stands under, outermost first."""
    before: str = ""
    """The sentence before it in its paragraph."""
    after: str = ""

    @property
    def under(self) -> tuple[str, ...]:
        return *self.headings, *self.leads, *filter(None, [self.before])

    @property
    def in_full(self) -> str:
        """With as much of what it stands under as it needs to be understood elsewhere."""
        heading = [title for title in self.headings[-1:] if wording.insists(title)]
        if any(map(wording.forbids, heading)) and any(map(wording.insists, (*self.leads, self.words))):
            heading = []  # "Never: Do not push" would say the opposite
        above = (text.replace("**", "").rstrip(":：. ") for text in (*heading, *self.leads))
        refers_back = self.before and wording.refers_back(self.words)
        return ": ".join([*above, f"{self.before} {self.words}" if refers_back else self.words])


def statements_in(text: str) -> list[Statement]:
    """`text` has line feeds only, and no front matter."""
    found = list(_Walk().blocks(_parse(_without_markup(text)), 0, ()))
    # A lead-in that gives an order is a rule by itself, unless the rules below it carry its words.
    carried = {text for each in found if each.role == "rule" for text in each.leads}
    orphans = {text for each in found for text in each.leads if text not in carried and wording.insists(text)}
    return [replace(each, role="rule") if each.role == "lead" and each.words in orphans else each for each in found]


def _parse(text: str) -> list[SyntaxTreeNode]:
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": MAX_NESTING}).enable("table")
    tokens = parser.disable(["inline", "text_join"]).parse(text)
    if deep := next((token for token in tokens if token.level >= MAX_NESTING - 1 and token.map), None):
        line = deep.map[0] + 1 if deep.map else 1
        raise InputError(f"line {line} is nested more than {MAX_NESTING // 2 - 1} deep", hint="flatten it")
    return SyntaxTreeNode(tokens).children


def _without_markup(text: str) -> str:
    """Comments and struck-out text go, and each line keeps its number. A tag around a section becomes its heading."""
    closed = {name.lower() for name in re.findall(r"</([\w-]+)>", text)} | {"br", "hr", "img"}
    fences = [node.map for top in _parse(text) for node in top.walk() if node.type == "fence" and node.map]
    fenced, lines = {line for start, end in fences for line in range(start, end)}, text.split("\n")
    position, line = 0, 0

    def instead(found: re.Match[str]) -> str:
        nonlocal position, line
        position, line = found.start(), line + text.count("\n", position, found.start())
        tag = (found["tag"] or "").lower()
        if line in fenced or not (found["gone"] or tag in closed):
            return found[0]
        if tag and tag not in (*_LAYOUT_TAGS, "br", "hr", "img") and lines[line].strip() == found[0]:
            return "######" if found["closes"] else f"###### {re.sub('[_-]', ' ', tag)}"
        opening = "" if found["closes"] else "- "
        return {"code": "`", "li": opening, "br": " "}.get(tag, "\n" * found[0].count("\n"))

    return _MARKUP.sub(instead, text)


class _Walk:
    def __init__(self) -> None:
        self._headings: dict[str, str] = {}

    def blocks(
        self, nodes: Sequence[SyntaxTreeNode], offset: int, leads: tuple[str, ...], *, is_item: bool = False
    ) -> Iterator[Statement]:
        """`offset` is the number of lines before the text that `nodes` were parsed from."""
        under = leads
        for node, after in zip(nodes, [*nodes[1:], None], strict=False):
            line = offset + (node.map[0] if node.map else 0) + 1
            match node.type:
                case "heading":
                    yield from self._heading(node, line)
                case "paragraph":
                    found = self._paragraph(node, after, line, leads, is_item)
                    yield from found
                    is_above = found and _is_introduced(after) and (is_item or _leads_in(found[-1]))
                    under = (*leads, found[-1].words) if is_above else leads
                    continue
                case "bullet_list" | "ordered_list":
                    for item in node.children:
                        yield from self.blocks(item.children, offset, under, is_item=True)
                    if after and after.type == node.type:  # only the bullet has changed
                        continue
                case "blockquote":
                    yield from self.blocks(node.children, offset, under)
                case "table":
                    yield from self._table(node, offset, under)
                case "code_block" if re.match(r"\s*(?:[-*+] |\d+\. |\W{0,3}[A-Z][A-Za-z']*:?\W{0,2} \S)", node.content):
                    yield from self.blocks(_parse(dedent(node.content)), line - 1, under)  # prose that is indented
                case "fence" | "code_block":
                    yield from self._code(node, line + (node.type == "fence"), under)
            under = leads

    def _heading(self, node: SyntaxTreeNode, line: int) -> Iterator[Statement]:
        title = " ".join(_text(node).split())
        self._headings = {tag: text for tag, text in self._headings.items() if tag < node.tag}
        if title:
            is_rule = wording.insists(title) and len(wording.plain(title).split()) > 3 and not title.endswith(":")
            yield Statement(line, title, "rule" if is_rule else "lead", tuple(self._headings.values()))
            self._headings[node.tag] = title

    def _paragraph(
        self, node: SyntaxTreeNode, after: SyntaxTreeNode | None, line: int, leads: tuple[str, ...], is_item: bool
    ) -> list[Statement]:
        text = re.sub(r"^\[[ xX]\] ", "", _text(node))
        found: list[Statement] = []
        for lines, words in wording.sentences(text):
            statement = self._statement(line + lines, words, leads, is_listed=is_item and not found)
            found.append(replace(statement, before=found[-1].words if found else ""))
        found[:-1] = [replace(each, after=following.words) for each, following in pairwise(found)]
        if not (found and after and _is_introduced(after)):
            return found
        last = found.pop()
        if provisos := [each for each in _items(after) if wording.is_proviso(each)]:
            return [*found, replace(last, words=" ".join([last.words, *provisos]))]
        is_label = not wording.is_order(last.words) or len(wording.plain(last.words).split()) < 3
        is_title = is_label and len(last.words) < 60 and not found and not last.words.endswith(".")
        if is_item and last.role == "rule" and re.search(r"[`\d]", last.words):
            is_title = False
        is_lead = wording.plain(last.words).endswith((":", "：")) or is_title or wording.points_below(last.words)
        if is_lead and last.role == "rule" and not is_label and not self._is_carried_on(after, last.words):
            is_lead = False
        return [*found, replace(last, role="lead") if is_lead and last.role != "example" else last]

    def _is_carried_on(self, after: SyntaxTreeNode, lead: str) -> bool:
        """Whether what follows becomes rules that have the lead-in's words, so that it is no rule by itself."""
        return _lists_commands(after, lead) if after.type in ("fence", "code_block") else wording.insists(lead)

    def _statement(self, line: int, words: str, leads: tuple[str, ...], *, is_listed: bool = False) -> Statement:
        headings = tuple(self._headings.values())
        statement = Statement(line, words, "description", headings, leads)
        if any(map(wording.announces_examples, (*headings[-1:], *leads))):
            return replace(statement, role="example")
        if leads and wording.is_proviso(words) and leads[-1].count(words):
            return replace(statement, role="lead")
        is_announced = is_listed and (
            wording.limits(words) or any(map(wording.announces_rules, (*headings[-1:], *leads)))
        )
        # Under a section of rules, a statement that sets a limit is one, listed or not. The title is no such section.
        is_announced |= len(headings) > 1 and wording.announces_rules(headings[-1]) and wording.limits(words)
        return replace(statement, role="rule") if is_announced or wording.is_order(words) else statement

    def _code(self, node: SyntaxTreeNode, line: int, leads: tuple[str, ...]) -> Iterator[Statement]:
        headings = tuple(self._headings.values())
        lead = (*headings, *leads)[-1] if headings or leads else ""
        are_rules = _lists_commands(node, lead)
        is_shell = node.type == "fence" and node.info.strip().lower() in _SHELLS
        begun, comment, case = "", "", ""
        lines = node.content.split("\n")
        stated = dict(rules_in_block(lines, (*headings, *leads)))
        for number, text in enumerate(lines, line):
            if words := stated.get(number - line):
                yield Statement(number, words, "rule")
                continue
            # In a block of commands, a comment may give an order: for its own line, or for those up to the next gap.
            code, _, remark = (part.strip() for part in f" {text}".partition(" # "))
            is_order = is_shell and not are_rules and wording.demands_a_run(remark)
            comment = comment if code else remark * is_order
            if is_order or comment:
                words = remark if not code else f"`{code}` — {remark}" if is_order else f"`{code}`"
                yield Statement(number, words, "rule", headings, (*leads, f"{comment}:") if code and comment else leads)
                continue
            own_case = remark * wording.makes_a_case(remark)
            case = case if code else own_case
            if are_rules and text.endswith("\\"):
                begun += text[:-1] + "\n"
                continue
            command = " ".join(re.sub(r"^\s*\$ |(?:^|\s)#(?: .*|$)", "", begun + text).split())
            if are_rules and command:
                cases = [f"{each}:" for each in (case, own_case) if each and not wording.forbids(lead)]
                yield Statement(number - begun.count("\n"), f"`{command}`", "rule", headings, (*leads, *cases))
            elif text.strip():
                yield Statement(number, text.strip(), "example", headings, leads)
            begun = ""

    def _table(self, node: SyntaxTreeNode, offset: int, leads: tuple[str, ...]) -> Iterator[Statement]:
        head, *rows = (row for part in node.children for row in part.children)
        titles = [_text(cell) for cell in head.children]
        against = [at for at, title in enumerate(titles) if _AGAINST.match(wording.plain(title))]
        sided = [at for at, title in enumerate(titles) if at in against or _IN_FAVOUR.match(wording.plain(title))]
        for row in rows:
            line, cells = offset + (row.map[0] if row.map else 0) + 1, [_text(cell) for cell in row.children]
            if duty := wording.duty_in(titles, cells):
                yield Statement(line, duty, "rule", tuple(self._headings.values()))
                continue
            if not against:
                # The first cell says what the others are about.
                for at, cell in enumerate(cells):
                    for _, words in wording.sentences(cell):
                        yield self._statement(line, words, (*leads, cells[0]) if at and cells[0] else leads)
                continue
            rest = [at for at, cell in enumerate(cells) if cell and at not in sided]
            under = (*leads, *(cells[at] for at in rest if not _ASIDE.match(wording.plain(titles[at]))))
            if len(sided) == 2 and len(against) == 1 and all(re.fullmatch("`[^`]+`", cells[at]) for at in sided):
                wanted = cells[sum(sided) - against[0]]
                yield self._statement(line, f"Use {wanted} instead of {cells[against[0]]}", under)
                continue
            for at in (at for at in sided if any(map(str.isalpha, cells[at]))):
                yield replace(self._statement(line, cells[at], (*under, f"{titles[at]}:")), role="rule")


def _text(node: SyntaxTreeNode) -> str:
    return node.children[0].content if node.children else ""


def _leads_in(statement: Statement) -> bool:
    """An order such as "Run one of:" is a rule by itself, and yet bears on what follows."""
    return statement.role == "lead" or (statement.words.endswith(":") and wording.makes_a_case(statement.words))


def _is_introduced(node: SyntaxTreeNode | None) -> bool:
    return node is not None and node.type in ("bullet_list", "ordered_list", "fence", "code_block", "table")


def _items(node: SyntaxTreeNode) -> list[str]:
    firsts = [item.children[0] for item in node.children if item.type == "list_item" and item.children]
    return [" ".join(_text(first).split()) for first in firsts if first.type == "paragraph"]


def _lists_commands(node: SyntaxTreeNode, lead: str) -> bool:
    """Whether a block of code completes the rule that leads in to it, and is not an example."""
    language = node.info.strip().lower() if node.type == "fence" else ""
    is_open = not wording.plain(lead).endswith(".") or wording.points_below(lead)
    return language in _SHELLS and is_open and wording.insists(lead) and not _CONTRAST.search(node.content)
