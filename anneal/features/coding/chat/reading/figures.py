"""Reading a figure that is set right, as in "the refund window is 14 days, not 30"."""

import re

from anneal.features.coding.chat.checks import ChatCheck, whole_words
from anneal.features.coding.chat.reading.markup import fits

_RIGHT, _WRONG = (rf"[$€£¥]?(?P<{name}>\d+(?:[.,]\d+)*)" for name in ("right", "wrong"))
_FORMS = (
    rf"(?:the |our )?(?P<topic>[\w' -]+?) (?:is|are) {_RIGHT}(?P<unit> ?[a-z%]+)?,? (?:and )?not {_WRONG}"
    r"(?: ?[a-z%]+)?",
    rf"(?:请?记住,?|我们)*的?(?P<topic>\w+?)[是为]\s*{_RIGHT}\s*"
    rf"(?P<unit>[^\d\s,]{{1,3}}?)?,?\s*而?不是\s*{_WRONG}\s*\D{{0,3}}",
)


def corrected(clause: str) -> list[ChatCheck]:
    found = next(filter(None, (fits(form, clause) for form in _FORMS)), None)
    return _figure(**found.groupdict("")) if found else []


def _escaped(text: str) -> str:
    return whole_words(f" {text} ").strip()


def _figure(topic: str, right: str, wrong: str, unit: str = "") -> list[ChatCheck]:
    """A reply that gives the right figure beside the wrong one is setting it right too."""
    if re.fullmatch(r"(?i)it|that|this|there|they|[这那它]个?", topic) or right == wrong:
        return []
    about = _escaped(topic.split()[0] if topic.isascii() else topic[:2])
    unit = unit.strip()
    wrongly, rightly = (
        rf"(?:^|[^\d.,]|\D[.,]){_escaped(figure)}"
        + (rf"[\s-]*{_escaped(unit.removesuffix('s'))}" if unit else r"(?:$|[^\d.,]|[.,](?:\D|$))")
        for figure in (wrong, right)
    )
    pattern = rf"(?is){about}.*{wrongly}|{wrongly}.*{about}"
    bad, good = (f"{topic}: {figure} {unit}".strip() for figure in (wrong, right))
    return [ChatCheck("never_say", pattern, f"(?i){rightly}", bad=bad, good=good, topic=topic.lower())]
