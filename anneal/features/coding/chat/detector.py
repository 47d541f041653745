# ruff: noqa: RUF001
"""Telling a lasting correction from a one-off remark, by its wording alone."""

import re
from typing import Literal

MAX_SENTENCE = 400  # characters; a longer one is pasted text, and would make the patterns slow

_PASTED = re.compile(r"```.*?(?:```|\Z)|(?P<span>`[^`\n]+`)|<(?P<tag>[a-z][\w-]{3,40})>|^[ \t]*+>[^\n]*", re.S | re.M)
_BOUNDARY = re.compile(
    r"`[^`\n]*`|\"[^\"\n]*\"|“[^“”\n]*”|\([^()\n]*\)"
    r"|((?:(?<=[^\s.])(?<!e\.g)(?<!i\.e)(?<!\bvs)\.|(?<![!?;])[!?;])[!?;]*+[*_]{0,3}(?=\s|$)|[\n。！？；]+)"
)
_SEQUEL = re.compile(
    r"(?i)[*_(]*(?:(?:please |just )?(?:use|run) .* instead\W*$|instead,? (?:use|run) |(?:请|要)?(?:改用|换成|换用)"
    r"|(?:unless|except|(?:the )?(?:only |one |sole )?exceptions?|if you (?:really |absolutely )?"
    r"(?:must|have to))\b|除非)"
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
    r"(?i)\b(?:for now|this time|this once|just once|right now|at the moment|today(?!\W?s)|yet(?=\W*$)"
    r"|for this (?:one|task|pr"
    r"|change|fix))\b"
    r"|这次|本次|暂时|先别|先不|今天|这一次"
)
_COMPLAINT = re.compile(
    rf"(?i)^(?:no|nope|wait|actually)\b|{_START}(?:don'?t|do not)\b|\b(?:doesn'?t|didn'?t|isn'?t|shouldn'?t|wasn'?t"
    r"|wrong"
    r"|still|broken|not working|no need|instead|rather than|revert|undo|why (?:are|did) you|too \w+|sucks|horrible)\b"
    r"|不对|错了|还是不|不应该|不是|撤销"
)
_VERDICT = re.compile(
    r"(?i)(?:(?:no|nope|wait|actually)(?:[,.!]+ ?|$))*(?:$|why (?:are|did) you|(?:please )?(?:revert|undo) "
    r"(?:it|that|this)"
    r"|(?:that|this|it)(?:['’]s| is| was)? (?:still|wrong|broken|not (?:right|working|what)|"
    r"(?:does|did|is)n['’]?t|sucks)"
    r"|still |wrong\W*$|不对|错了|还是不|撤销)"
)
# A fact set right, as in "the window is 14 days, not 30", holds beyond the moment.
_FIGURE = re.compile(r"(?i)\b(?:is|are) \W?\d[^,]*,? not \W?\d|是\s*\d.*不是\s*\d")


def sentences(message: str) -> list[str]:
    """The person's sentences, without pasted blocks. "Don't use pip. Use uv instead." stays in one piece."""
    text, start = _own_words(message), 0
    found: list[str] = []
    for end in [*(match.end() for match in _BOUNDARY.finditer(text) if match[1]), len(text)]:
        sentence, start = re.sub(r"^(?:[-*•]|\d+[.)])(?: |$)", "", " ".join(text[start:end].split())), end
        is_sequel = _SEQUEL.match(sentence) and " instead of " not in sentence
        if found and (is_sequel or found[-1].endswith(";")) and sentence and len(found[-1]) < MAX_SENTENCE:
            found[-1] += f" {sentence}"
        elif any(map(str.isalpha, sentence)):
            found.append(sentence)
    return found


def _own_words(message: str) -> str:
    """A tag begins a pasted block if it is closed or begins a line. Any other is a placeholder, as in "add <name>"."""
    closed = {found[1]: found.start() for found in re.finditer(r"</([\w-]{4,41})>", message)}
    kept, at = [], 0
    while found := _PASTED.search(message, at):
        start, end = found.span()
        is_own = bool(found["span"])
        if (tag := found["tag"]) and closed.get(tag, 0) > start:
            end = message.index(f"</{tag}>", start) + len(tag) + 3
        elif tag and message[start - 1 : start] in ("", "\n"):
            end = len(message)
        elif tag:
            is_own = True
        kept.append(message[at:end] if is_own else f"{message[at:start]}\n")
        at = end
    return "".join([*kept, message[at:]])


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
    """ "Never commit what is not yet tested" is not."""
    prose = re.sub(r"`[^`]*`|\"[^\"]*\"", "", sentence)
    return _ONE_OFF.search(prose) is not None and not re.search(r"(?i)\b(?:never|always|must)\b", prose)


def is_remark(sentence: str) -> bool:
    """Whether words that were given as a rule plainly are none: "not this time", "that's wrong", a question."""
    return is_for_now(sentence) or sentence.endswith(("?", "？")) or _VERDICT.match(sentence) is not None


def lasting(message: str) -> list[str]:
    return [sentence for sentence in sentences(message) if nature(sentence) == "lasting"]
