"""What the words in a name say: which tools only look, and which values are too personal to become constants."""

import re
from functools import lru_cache
from typing import Any

from anneal.conditions.values import instant

_LOOKING = "get list find search look lookup check show read fetch query view describe is has calculate convert"
_SECRET = "password passwd passcode passphrase pin token secret key apikey credential credentials otp ssn cvv auth"
_PERSONAL = "id ids uuid identifier identity identification name username user email phone address title number zip"
_PEOPLE = "customer owner assignee recipient sender author account login city street"

LOOKING = frozenset(_LOOKING.split())
SECRET = frozenset(_SECRET.split())
PERSONAL = frozenset(f"{_PERSONAL} {_PEOPLE}".split())
KINDS = frozenset(("type", "kind", "status", "state", "category", "class", "role", "mode", "reason"))
RANKS = frozenset(("tier", "priority", "severity", "level", "plan", "segment"))
"""Fields that exist so that cases are treated differently."""
PARTICULARS = frozenset(("address", "location", "description", "comment", "note", "message", "text", "query"))
SUPPLIES = frozenset(("balance", "available", "remaining", "left", "stock", "budget", "capacity", "total", "paid"))
DEMANDS = frozenset(("amount", "cost", "price", "fee", "charge", "quantity", "owed", "due"))
DEBTS = frozenset(("owed", "due", "outstanding", "debt", "credit", "used"))
BARS = frozenset(("restricted", "blocked", "banned", "suspended", "frozen", "locked", "flagged", "expired", "overdue"))
CREATING = frozenset(("create", "open", "add", "register", "new"))
FLOORS = frozenset(("min", "minimum", "least", "floor"))
CEILINGS = frozenset(("max", "maximum", "most", "limit", "cap", "ceiling", "quota", "window"))

LONGEST_LABEL = 32  # longer text is prose, and will not come back word for word
STEM = 5  # enough letters to tell words apart, few enough for "renew" to meet "renewal"

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_LABEL = re.compile(r"[^\W\d][\w-]*( [\w()/-]+){0,3}")
_SERIAL = re.compile(r"\d.*\d")


@lru_cache(maxsize=8192)
def words(text: str) -> tuple[str, ...]:
    """The words of prose, or of a name in snake, kebab or camel case."""
    return tuple(word.lower() for word in _WORD.findall(text))


def stems(text: str) -> frozenset[str]:
    return frozenset(word[:STEM] for word in words(text))


def slug(*names: str) -> str:
    return "-".join(part for name in names for part in re.findall(r"[^\W_]+", name.lower()))


def only_looks(tool: str) -> bool:
    """A guess from the verb, which may follow a namespace."""
    return not LOOKING.isdisjoint(words(tool)[:2])


def is_secret(field: str) -> bool:
    return not SECRET.isdisjoint(words(field))


def is_personal(field: str) -> bool:
    """Whether a field names someone or something: `customer_id` does, `customer_tier` does not."""
    said = words(field)
    if said and said[-1] in KINDS | RANKS:
        return False
    return is_secret(field) or not PERSONAL.isdisjoint(said)


def is_label(value: Any) -> bool:
    """Whether text looks like one of a fixed set of choices, and not like prose, a date or a serial number."""
    return (
        isinstance(value, str)
        and len(value) <= LONGEST_LABEL
        and _LABEL.fullmatch(value) is not None
        and _SERIAL.search(value) is None
    )


def is_date(value: Any) -> bool:
    # Eight digits in a row parse as a date, too, and are far more often a serial number.
    return isinstance(value, str) and value[4:5] == "-" and instant(value) is not None
