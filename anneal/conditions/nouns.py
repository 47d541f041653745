"""Everyday words for the names of tools, fields and records."""

import re

from anneal.conditions import tree as c

_WORD = re.compile(r"[A-Z]+(?![^\W\d_A-Z])|[^\W\d_][^\W\d_A-Z]*|\d+")
_NAMESPACE = re.compile(r".*(?:__|[./:])(?=.)")
_GETTERS = {"get", "fetch", "read", "retrieve", "load", "lookup", "find", "view", "show"}
_FILLERS = {"details", "detail", "info", "information", "data"}
_MOMENTS = {"at": "time", "on": "date"}
_KEY_ENDINGS = {"id", "ids", "number", "num", "no", "code", "key", "ref", "uuid"}


def words_of(name: str) -> list[str]:
    """The words of a name in any style, in lower case."""
    return [word.lower() for word in _WORD.findall(name)]


def tool_words(tool: str) -> list[str]:
    """The words of a tool's name, without its namespace."""
    return words_of(_NAMESPACE.sub("", tool))


def spoken(name: str) -> str:
    """A name as words, or as it is where it holds a value, such as an id."""
    if not (re.fullmatch(r"[^\W\d]+(?:[ -][^\W\d]+)*", name) and (words := words_of(name))):
        return name
    if len(words) > 1 and words[-1] in _MOMENTS:
        words[-1] = _MOMENTS[words[-1]]
    return " ".join(words)


def adjective(name: str) -> str | None:
    """The quality that a boolean field names, if it is plainly one: `available`, or `verified` for `is_verified`."""
    words = words_of(name)
    if len(words) > 1 and words[0] == "is":
        return " ".join(words[1:])
    return words[0] if len(words) == 1 and words[0].endswith(("able", "ible", "ed", "ive")) else None


def singular(noun: str) -> str:
    if noun.endswith("ies"):
        return f"{noun[:-3]}y"
    if noun.endswith(("sses", "xes", "ches", "shes")):
        return noun[:-2]
    return noun if noun.endswith(("ss", "us", "is")) else noun.removesuffix("s")


def keyed_thing(key: str) -> str:
    """What a key identifies: `order` for `order_id`, and nothing for `id`."""
    words = words_of(key)
    return " ".join(words[:-1] if words and words[-1] in _KEY_ENDINGS else words)


def last_key(expr: c.Expr) -> str:
    """The last name on a path, or nothing."""
    names = [key.value for key in c.path_of(expr)[1] if isinstance(key, c.Const) and isinstance(key.value, str)]
    return names[-1] if names else ""


def noun_for(lookup: c.Lookup) -> str:
    """What a record or a result is about, as far as the names tell."""
    if isinstance(lookup, c.Record):
        things = [keyed_thing(key) for key, _ in lookup.where] + [keyed_thing(last_key(v)) for _, v in lookup.where]
        return next(filter(None, things), "record")
    words = tool_words(lookup.tool)
    getter = next((at for at, word in enumerate(words) if word in _GETTERS), len(words))
    thing = words[getter + 1 : words.index("by") if "by" in words else None]
    return " ".join(word for word in thing if word not in _FILLERS)
