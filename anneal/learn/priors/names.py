"""What a name or the look of a value says: which values are too personal to become constants, and which are labels."""

import re
from typing import Any

from anneal.conditions.values import instant
from anneal.learn.priors.words import cues, name_words

LONGEST_LABEL = 32  # longer text is prose, and will not come back word for word

_LABEL = re.compile(r"[^\W\d][\w-]*( [\w()/-]+){0,3}")
_SERIAL = re.compile(r"\d.*\d")


def slug(*names: str) -> str:
    """Names as one id, without any namespace."""
    spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.rpartition("__")[2]) for name in names)
    return "-".join(word for name in spaced for word in re.findall(r"[^\W_]+", name.lower()))


def is_secret(field: str) -> bool:
    return "secret" in cues(*name_words(field))


def is_personal(field: str) -> bool:
    """Whether a field names someone or something: `customer_id` does, `customer_tier` does not."""
    words = name_words(field)
    if "category" in cues(*words[-1:]):
        return False
    return not cues(*words).isdisjoint(("secret", "identifier", "person"))


def is_label(value: Any) -> bool:
    """Whether text looks like one of a fixed set of choices, and not like prose, a date or a serial number."""
    return (
        isinstance(value, str)
        and len(value) <= LONGEST_LABEL
        and _LABEL.fullmatch(value) is not None
        and _SERIAL.search(value) is None
    )


def is_phrase(value: str) -> bool:
    """Whether text is short, and has no serial number or year in it."""
    return len(value) < LONGEST_LABEL and not is_key(value) and _SERIAL.search(value) is None


def is_date(value: Any) -> bool:
    # Eight digits in a row parse as a date, too, and are far more often a serial number.
    return isinstance(value, str) and value[4:5] == "-" and instant(value) is not None


def is_key(value: Any) -> bool:
    """Whether a value looks like the id of one thing, so that two fields do not hold it by chance."""
    if isinstance(value, str):
        return (
            len(value) > 2 and not re.search("[ :]", value) and bool(re.search(r"[\d@]", value)) and not is_date(value)
        )
    return type(value) is int and value > 9999
