"""The streaming JSON reader, against `json.loads`."""

import io
import json
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from anneal.errors import InputError
from anneal.traces import records

TEXTS = st.text('a é"\\\n[]{},:\U0001f600', max_size=40)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(allow_nan=False) | TEXTS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXTS, inner, max_size=4),
    max_leaves=8,
)
OBJECTS = st.lists(st.dictionaries(TEXTS, VALUES, max_size=3), min_size=1, max_size=5)
FEW = settings(max_examples=30)
WINDOWS = st.integers(64, 200)


def read(text, window):
    """A small window puts its edge inside every kind of token."""
    with patch.object(records, "WINDOW", window):
        return list(records.items(io.StringIO(text), "f", lambda _, key, opened: key == "data" and not opened))


@FEW
@given(st.lists(VALUES, max_size=8), st.sampled_from([None, 0, 2]), st.booleans(), st.booleans(), WINDOWS)
def test_a_list_is_read_as_the_standard_decoder_reads_it(values, indent, escaped, wrapped, window):
    text = json.dumps({"v": 1, "data": values} if wrapped else values, indent=indent, ensure_ascii=escaped)
    expected = json.loads(text)["data"] if wrapped else json.loads(text)
    assert [item.value for item in read(text, window)] == expected


@FEW
@given(OBJECTS, WINDOWS)
def test_lines_keep_their_values_and_numbers(objects, window):
    found = read("\n\n".join(map(json.dumps, objects)), window)
    assert [item[:2] for item in found] == [(f"f:{2 * n + 1}", value) for n, value in enumerate(objects)]


@FEW
@given(OBJECTS, st.sampled_from([None, 2]), WINDOWS, st.data())
def test_a_list_that_is_cut_short_ends_in_an_error_and_invents_nothing(objects, indent, window, data):
    text = json.dumps(objects, indent=indent)
    *before, last = read(text[: data.draw(st.integers(1, len(text) - 1))], window)
    assert isinstance(last.value, InputError)
    assert [item.value for item in before] == objects[: len(before)]
