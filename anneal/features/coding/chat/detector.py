# ruff: noqa: RUF001
"""Telling a lasting correction from a one-off remark, by its wording alone."""

import re
from typing import Literal

MAX_SENTENCE = 400  # characters; a longer one is pasted text, and would make the patterns slow

_PASTED = re.compile(r"```.*?(?:```|\Z)|<([a-z][\w-]{3,40})>.*?(?:</\1>|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_BOUNDARY = re.compile(
    r"`[^`\n]*`|\"[^\"\n]*\"|“[^”\n]*”|((?:(?<=[^\s.])(?<!e\.g)(?<!i\.e)\.|[!?;])+(?=\s|$)|[\n。！？；]+)"
)
_SEQUEL = re.compile(
    r"(?i)(?:please |just )?(?:use|run) .* instead\W*$|instead,? (?:use|run) |(?:请|要)?(?:改用|换成|换用)"
    r"|(?:unless|except) |除非"
)
_START = r"(?:^|[,:—] ?|\b(?:and|but|so|please|pls|also|just|you|we|should|must|to) )"
_LASTING = re.compile(
    rf"(?i){_START}(?:always|never(?! mind))\b(?! (?:\w+ed|said|told|did|got|saw|ran|had|made|seems?)\b)"
    r"|\b(?:from now on|going forward|in (?:the )?future|as a rule|next time|any ?more,? please|remember (?:to|that))\b"
    r"|\b(?:every time|each time|whenever) you\b|\bbefore (?:you (?:finish|stop|commit)|finishing)\b"
    r"|\b(?:i (?:already |just )?told you|how many times|stop (?:using|running|adding|touching|editing|doing))\b"
    r"|\b(?:don'?t|do not) ever\b|\bwe (?:only |don'?t |do not )?use\b|\bwhen you(?:'re| are)? (?:finish|done)"
    rf"|{_START}(?:don'?t|do not) (?:use|run|touch|edit|modify|leave)\b|^(?:please )?(?:use|prefer) .*(?:, not"
    r"|instead of|rather than| over) "
    r"|以后|今后|从现在|永远|每次|一律|始终|禁止|严禁|务必|记住|记得|再也|不要再|别再|(?:不要|别|不许|不准)(?:用"
    r"|使用|运行|执行|动|碰|修改|改|留)|(?:完成|结束|收工)之?[前后]"
)
_ONE_OFF = re.compile(
    r"(?i)\b(?:for now|this time|this once|just once|right now|at the moment|today|yet|for this (?:one|task|pr"
    r"|change|fix))\b"
    r"|这次|本次|暂时|先别|先不|今天|这一次"
)
_COMPLAINT = re.compile(
    rf"(?i)^(?:no|nope|wait|actually)\b|{_START}(?:don'?t|do not)\b|\b(?:doesn'?t|didn'?t|isn'?t|shouldn'?t|wasn'?t"
    r"|wrong"
    r"|still|broken|not working|no need|instead|rather than|revert|undo|why (?:are|did) you|too \w+|sucks|horrible)\b"
    r"|不对|错了|还是不|不应该|不是|撤销"
)
# A fact set right, as in "the window is 14 days, not 30", holds beyond the moment.
_FIGURE = re.compile(r"(?i)\b(?:is|are) \W?\d[^,]*,? not \W?\d|是\s*\d.*不是\s*\d")


def sentences(message: str) -> list[str]:
    """The person's sentences, without pasted blocks. "Don't use pip. Use uv instead." stays in one piece."""
    text, start = _PASTED.sub("\n", message), 0
    found: list[str] = []
    for end in [*(match.end() for match in _BOUNDARY.finditer(text) if match[1]), len(text)]:
        sentence, start = re.sub(r"^(?:[-*•]|\d+[.)])(?: |$)", "", " ".join(text[start:end].split())), end
        if found and _SEQUEL.match(sentence) and " instead of " not in sentence:
            found[-1] += f" {sentence}"
        elif any(map(str.isalpha, sentence)):
            found.append(sentence)
    return found


def nature(sentence: str) -> Literal["lasting", "one-off"] | None:
    """None where it is no correction at all."""
    sentence = sentence.replace("’", "'")
    if len(sentence) > MAX_SENTENCE:
        return None
    if is_for_now(sentence):
        return "one-off"
    if (_LASTING.search(sentence) or _FIGURE.search(sentence)) and not sentence.endswith(("?", "？")):
        return "lasting"
    return "one-off" if _COMPLAINT.search(sentence) else None


def is_for_now(sentence: str) -> bool:
    return _ONE_OFF.search(sentence) is not None


def lasting(message: str) -> list[str]:
    return [sentence for sentence in sentences(message) if nature(sentence) == "lasting"]
