"""A condition that cannot be read is marked at its fault, with what to write instead."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anneal.conditions.parser import parse
from anneal.errors import InputError
from anneal.model.documents import Document, patches_in

SLIPS = [
    ("args.n > «5,000»", "write 5000,"),
    ("args.n > «1,250,000.50» and args.m in [1,200]", "write 1250000.50,"),
    ("any(n > «5,050» for n in args.all)", "write 5050,"),
    ("args.n > «5,5»", "write 5.5,"),
    ("args.n > «$5»", "write 5, with no currency"),
    ("args.n > «$5,000»", "write 5000, with no currency"),
    ("args.n > «5 €»", "write 5, with no currency"),
    ("args.n > «5k»", "no unit"),
    ("args.n > «15%»", "0.15"),
    ('context.tier «=» "VIP"', "`==`"),
    ('result("get", id=args.id).tier «=» "a => $5"', "`==`"),
    ("args.m in [1,200] and args.n «=>» 5", "`>=`"),
    ("args.n «=<» 5", "`<=`"),
    ("args.n «<>» 5", "`!=`"),
    ("args.n «===» 5", "`==`"),
    ("args.n «≥» 5", "`>=`"),
    ("args.n > 5 «AND» args.m > 1", "`and`"),
    ('args.n == "é"\n«Or» args.m > 1', "`or`"),
    ("«NOT»(args.n)", "`not`"),
    ("args.n «&&» args.m", "`and`"),
    ("(args.n > 1) «|» (args.m > 1)", "`or`"),
    ("«!»has(args.n)", "`not`"),
    ("args.day > «2024-05-15»", '"2024-05-15"'),
    ("args.zip == «01234»", '"01234"'),
    ("args.n == «\u201c»VIP\u201d", "straight quotes"),
    ('has(args.n) and args.n == «"VIP»', "never closed"),
    ("has«(»args.n", "never closed"),
    ("args.n > 5«)»", "closes nothing"),
    ('user_text «contains» "refund"', "matches("),
    ("«if» args.n > 5", "leave out"),
    ("args.n «>»", "must follow"),
    ("args.n > 5 «and»", "must follow"),
    ('"é€" == «contxt».tier', "context"),
    ('args.n == "é" and args.m «?» 5', "write it like"),
]


def marked(spot):
    return f"{spot.text[: spot.start]}«{spot.text[spot.start : spot.end]}»{spot.text[spot.end :]}"


@pytest.mark.parametrize(("text", "hint"), SLIPS)
def test_a_slip_is_marked_with_a_hint(text, hint):
    with pytest.raises(InputError) as refused:
        parse(text.replace("«", "").replace("»", ""))
    assert marked(refused.value.spot) == text
    assert hint in refused.value.hint


@given(st.text("a5,0$=>&|!()[]\"'#\\ \n\r\0é%.", max_size=12))
def test_any_text_parses_or_is_marked_within_itself(text):
    try:
        parse(text)
    except InputError as error:
        assert not text.strip() or 0 <= error.spot.start <= len(text)


@pytest.mark.parametrize(
    "text",
    [
        "id: a\nscope: {tool: t}\nwhen: args.n > «$5»\ndo: {block: No}",
        "id: a\nscope: {tool: t}\nlet:\n  big: args.n «=>» 5\ndo: {block: No}",
        "id: a\nscope: {tool: t}\ndo:\n  «blok: No»",
        "id: a\nwhen: a«:» b",
    ],
)
def test_a_fault_in_a_patch_is_marked_in_its_text(text):
    with pytest.raises(InputError) as refused:
        patches_in(Document("patch", text.replace("«", "").replace("»", "")))
    assert marked(refused.value.spot) == text


def test_the_command_line_gives_the_place_and_the_hint(anneal):
    said = anneal.error("correct", "T-41", "--step", 1, "--when", "args.amount > 5,000")
    assert "at '5,000', character 15 (write 5000, with no commas)" in said
