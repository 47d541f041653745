"""Whether a clause forbids, asks for consent or demands, and the words of courtesy and stress that say nothing."""

import re

from anneal.features.coding.chat.reading.markup import without
from anneal.features.coding.chat.reading.provisos import LEAVE, PERSON

_OPENING = (
    r"(?:can|could|would) you|please|pls|ok(?:ay)?|hey|also|and|but|then|so|just(?! \w+$)|from now on|going forward"
    r"|in (?:the )?future|next time|remember(?: to| that)?|(?:do not|never) forget to|(?:make|be) sure (?:to|you)"
    r"|i (?:already )?told you(?: to)?|i want you to|no(?=,)|actually|absolutely|strictly|in particular|especially"
    r"|(?:you|we|claude(?: code)?|(?:the |ai |coding )*(?:agent|assistant)s?)"
    r"(?= (?:must|should|shall|may|can|are|is|need|have"
    r"|do not|never|always|only|use|prefer))|i(?: would|'d)?(?= prefer)|(?:in|for) this "
    r"(?:repo|project|repository|codebase)"
    r"|important|critical|(?:mandatory|required)(?= ?[:,!])|note|warning|caution|reminder|rule(?= ?:)"
)
_MOODS = {
    "never": (
        r"(?:i )?do not want you to|never(?:,? ever)?|do not(?: ever)?|can(?:not|'t)|not(?: to|(?= use| run))"
        r"|(?:must|should|shall|may) ?(?:not|never)(?: ever)?|(?:stop|quit)(?= \w+ing)"
        r"|avoid|refrain from|no more|no(?! need)"
        r"|(?:(?:are|is) )?(?:(?:not|never) (?:allowed|permitted)|forbidden|prohibited|banned)(?: to| from)?"
        r"|zero|under no circumstances(?: (?:should|may) you)?"
    ),
    "ask before": (
        r"(?:(?:must|should|always|stop and) )*"
        rf"(?:(?:ask|check|confirm|consult|discuss)(?: with)?(?: {PERSON})?(?: for (?:\w+ ){{0,2}}{LEAVE})?"
        rf"|(?:get|obtain|request|require|wait for|seek) (?:\w+ ){{0,2}}{LEAVE}(?: from {PERSON})?)"
        r"(?: first)? (?:before|prior to)(?: you| ever)?"
    ),
    "always": r"(?:must|should|shall|need to|have to)(?: always)?|always",
}


def trimmed(clause: str) -> str:
    clause = without(rf"^(?:(?:{_OPENING})(?:[\s,:!]+|$))+", clause.strip())
    return re.sub(r"(?<![\s.])\.$", "", clause.rstrip("!?。,;: \uff01"))


def mood_of(clause: str) -> tuple[str, str]:
    """One of `_MOODS` or none, and the rest of the clause."""
    for mood, words in _MOODS.items():
        if found := re.match(rf"(?i)(?:(?:must |should )?always (?=avoid))?(?:{words}):? ", clause):
            return mood, clause[found.end() :].strip()
    return "", clause.strip()
