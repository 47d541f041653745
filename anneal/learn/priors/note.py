"""A person's words, cut into what a condition can account for: words, numbers with their units, and cues."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise, product

from anneal.learn.priors.words import UNSPACED, Words, cue_table, cues, folded, likeness, name_words, thesaurus

NEXT_SENTENCE = 8  # words that the end of a sentence counts for
MAX_TOKENS = 400  # a note says what it has to say long before
DAYS_IN = {
    "minute": (1 / 1440,),
    "hour": (1 / 24,),
    "day": (1,),
    "week": (7,),
    "month": (30, 30.5),
    "year": (365, 365.25),
}
"""The usual length of each unit of time, and then another that people may mean."""
UNITS = frozenset([*DAYS_IN, "percent", "character"])
BOUNDS = frozenset(["upper_bound", "lower_bound"])

_SENTENCE_END = re.compile(r"[.!?;](?=\s|$)|[\n。！？；]| [-–—]+ |,? (?:but|aber|pero|mais|maar) ")  # noqa: RUF001
_TOKEN = re.compile(
    r"""(?P<literal>\d{4}-\d\d-\d\d[T\d:]* | \d\d?:\d\d | [\w.+-]*@[a-z\d.-]*[a-z] | \#\w*\d\w* | \d{7,}
        | \d+(?:st|nd|rd|th|am|pm)\b | (?=[a-z_-]+\d|\d+[a-z]+\d|\d+[a-z]{4})[a-z\d]+(?:[_-][a-z\d]+)*)
      | (?P<number>\d{1,3}(?:(?:[,.\u00a0\u202f'] | \ (?=000))\d{3})+(?:[.,]\d\d?)?(?!\d) | \d+(?:[.,]\d+)?)
      | (?P<word>[\u3040-\u30ff\u3400-\u9fff]+ | [^\W\d_\u3040-\u30ff\u3400-\u9fff]+)
      | (?P<sign>[<>]=? | [%≤≥+×*,/、])""",  # noqa: RUF001
    re.VERBOSE | re.IGNORECASE,
)
_QUOTED = re.compile(r"""(?<!\w)["“„«'‘「`]\s?([^"“”„«»'‘’「」`\n]{2,80}?)\s?["”“»'’」`](?!\w)""")  # noqa: RUF001


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    """Folded. A phrase has `_` between its words."""
    written: str
    kind: str
    """`word`, `phrase`, `number`, `sign`, or `literal` for an id, a date or an address."""
    sentence: int
    place: int
    cues: frozenset[str]

    @property
    def names_something(self) -> bool:
        return self.kind in ("word", "phrase") and "filler" not in self.cues


@dataclass(frozen=True, slots=True)
class Figure:
    value: float
    token: Token
    unit: str | None
    bound: str | None
    """`upper_bound` if the number itself belongs with the smaller ones, as in "at most 5" and "over 5"."""
    noun: Token | None
    """The word that it counts."""

    @property
    def is_limit(self) -> bool:
        return bool(self.bound or self.unit)

    @property
    def size(self) -> float:
        """The same for "two weeks" and "14 days"."""
        return self.value * DAYS_IN[self.unit][0] if self.unit in DAYS_IN else self.value


class Note:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = _with_phrases(list(_tokens(text))[:MAX_TOKENS])
        self.cues = frozenset().union(*(token.cues for token in self.tokens))
        self.words = list({token.text: token for token in reversed(self.tokens) if token.names_something}.values())[
            ::-1
        ]
        self._case_sentences = {token.sentence for token in self.tokens if token.kind == "literal"}
        self.quoted = _QUOTED.findall(text)

    @cached_property
    def figures(self) -> list[Figure]:
        found = []
        for token in self.tokens:
            spelled = [float(cue) for cue in token.cues if cue[0].isdigit()]
            near = [other for other in self.tokens if other.sentence == token.sentence]
            after = [other for other in near if 0 < other.place - token.place <= 2]
            if spelled and after and after[0].kind == "number":
                continue  # an article, as in "un 30%"
            scale = 1000 if after and "thousand" in after[0].cues else 1
            unit = next((min(other.cues & UNITS) for other in after if other.cues & UNITS), None)
            if not spelled and token.text in ("a", "an") and after and after[0].cues & DAYS_IN.keys():
                spelled = [1]
            # "One" is a number in "at most one refund", and none in "one of them" or "the old one".
            is_bounded = any(
                other.cues & BOUNDS or "only" in other.cues for other in near if 0 < token.place - other.place <= 2
            )
            is_bounded &= not (after and after[0].text == "of")
            if spelled == [1] and not (unit or is_bounded or any("product" in other.cues for other in after)):
                continue
            noun = after[0] if after and after[0].names_something and not unit else None
            for value in _values(token.text) if token.kind == "number" else spelled:
                found.append(Figure(value * scale, token, unit, _bound(token, near), noun))
        return found

    def factors(self) -> Iterator[tuple[Figure, float]]:
        """The numbers that may multiply another: "20%", "twice", "50 times"."""
        for figure in self.figures:
            factor = figure.value / 100 if figure.unit == "percent" else figure.value
            is_multiple = figure.unit is None and ("multiple" in figure.token.cues or "product" in self.cues)
            if factor != 1 and (figure.unit == "percent" or is_multiple):
                yield figure, int(factor) if factor == int(factor) else factor

    def phrases_in(self, texts: Iterable[str]) -> list[str]:
        """What the note quotes, and its longest runs of up to four words, that occur in some of the texts."""
        haystack = "\n".join(texts).lower()
        if quoted := [phrase.lower() for phrase in self.quoted if phrase.lower() in haystack]:
            return quoted
        words = [token for token in self.tokens if token.kind == "word"]
        runs = [words[at : at + length] for length in (4, 3, 2, 1) for at in range(len(words) - length + 1)]
        found: list[str] = []
        for run in (run for run in runs if run[0].names_something and run[-1].names_something):
            phrase = " ".join(token.written for token in run).lower()
            if not any(phrase in longer for longer in found) and re.search(rf"\b{re.escape(phrase)}", haystack):
                found.append(phrase)
        return found

    def is_anecdote(self, token: Token) -> bool:
        """Whether a word is only used where the note tells of the case at hand, though it also states a rule."""
        return self._only_in(token, self._anecdotes)

    def opens(self, token: Token) -> bool:
        """Whether it is the first word of a sentence."""
        return next(other for other in self.tokens if other.sentence == token.sentence) == token

    def is_dismissed(self, token: Token) -> bool:
        """Whether the note says that it makes no difference, as in "insured or not"."""
        return bool(
            re.search(
                rf"(?i)\b{re.escape(token.written)} or not\b|\bregardless of (\w+ )?{re.escape(token.written)}\b",
                self.text,
            )
        )

    def is_permitted(self, token: Token) -> bool:
        """Whether a word is only used where the note says what is fine."""
        return self._only_in(token, self._with("permit") - self._with("forbid", "exception", *BOUNDS))

    def forbids(self, cue: str) -> bool:
        """Whether a sentence of its rule has this cue and a word that forbids, as "never more than" does."""
        return bool(self._with(cue) & self._with("forbid") - self._anecdotes)

    def add_case_values(self, tokens: Iterable[Token]) -> None:
        """A sentence that repeats a value of the wrong call tells of the case at hand."""
        self._case_sentences |= {token.sentence for token in tokens}
        self.__dict__.pop("_anecdotes", None)

    def _only_in(self, token: Token, sentences: set[int]) -> bool:
        return bool(sentences) and all(other.sentence in sentences for other in self.tokens if other.text == token.text)

    def _with(self, *cues: str) -> set[int]:
        return {token.sentence for token in self.tokens if not token.cues.isdisjoint(cues)}

    @cached_property
    def _anecdotes(self) -> set[int]:
        everything, general = {token.sentence for token in self.tokens if token.names_something}, self._with("general")
        telling = self._with("anecdote") | self._case_sentences
        # Beside a sentence that is plainly a rule, one with no mark of a rule tells of the case too.
        found = (everything - self._with("forbid", "exception", "permit", *BOUNDS) if general else set()) | telling
        return found - general if everything - (found - general) else set()

    def are_listed(self, one: Token, other: Token) -> bool:
        """Whether two words stand in one list, as in "wine, beer or spirits"."""
        uses = [[token for token in self.tokens if token.text == word.text] for word in (one, other)]
        for first, second in (sorted(pair, key=lambda token: token.place) for pair in product(*uses)):
            between = [token for token in self.tokens if first.place < token.place < second.place]
            is_joined = any("alternative" in token.cues for token in between)
            if first.sentence == second.sentence and is_joined and second.place - first.place <= 4:
                return True
        return False

    def distance(self, some: Collection[Token], others: Collection[Token]) -> int:
        """The fewest words between a use of one of these words and a use of one of those."""
        ones, theirs = (
            [token for token in self.tokens if token.text in {each.text for each in words}] for words in (some, others)
        )
        gaps = [abs(a.place - b.place) + NEXT_SENTENCE * (a.sentence != b.sentence) for a, b in product(ones, theirs)]
        return min(gaps, default=0)

    def values_for(self, name: Words) -> list[str]:
        """What looks like a value right after a field's name, as "B" does in "group B"."""
        pairs = pairwise(token for token in self.tokens if token.kind != "phrase")
        named = [
            then
            for first, then in pairs
            if name and first.sentence == then.sentence and likeness(name[-1], first.text) == 1
        ]
        return [
            token.written
            for token in named
            if token.kind == "word" and (token.written[0].isupper() or token.written in self.quoted)
        ]

    def follows(self, token: Token, cue: str) -> bool:
        """Whether a word comes after this cue in a sentence."""
        uses = [other for other in self.tokens if other.text == token.text]
        marks = [other for other in self.tokens if cue in other.cues]
        return any(mark.sentence == use.sentence and mark.place < use.place for mark in marks for use in uses)


def _tokens(text: str) -> Iterator[Token]:
    place = 0
    for sentence, part in enumerate(_SENTENCE_END.split(re.sub(r"(?i)n['’]t\b", "n not", text))):  # noqa: RUF001
        for match in _TOKEN.finditer(part):
            kind, written = str(match.lastgroup), match[0]
            pieces = [written]
            if UNSPACED.match(written):
                pieces += sorted((word for word in _unspaced_words() if word in written), key=written.find)
            elif kind == "word" and not written.isupper():
                pieces = [written] if len(name_words(written)) < 2 else list(name_words(written))
            for piece in pieces:
                yield Token(folded(piece), piece, kind, sentence, place := place + 1, cues(folded(piece)))


@cache
def _unspaced_words() -> list[str]:
    known = [*cue_table(), *(word for words in thesaurus().values() for word in words)]
    return sorted({word for word in known if UNSPACED.match(word)})


def _with_phrases(tokens: Sequence[Token]) -> list[Token]:
    """Add a token for each run of words that the word lists know as one phrase."""
    found = []
    for at, token in enumerate(tokens):
        found.append(token)
        for run in (tokens[at : at + 2], tokens[at : at + 3]):
            text = "_".join(each.text for each in run)
            is_term = text in thesaurus().get(text[:3], ())
            if len(run) > 1 and (cues(text) or is_term):
                marks = cues(text) if is_term else cues(text) | {"filler"}
                found.append(
                    Token(text, " ".join(t.written for t in run), "phrase", token.sentence, token.place, marks)
                )
    return found


def _values(digits: str) -> list[float]:
    """What a written number may be. `1.500` is one and a half in English, and fifteen hundred in German."""
    digits = re.sub(r"[\s']", "", digits)
    *groups, last = re.split(r"[.,]", digits)
    if len(digits) > 18:
        return []
    whole, fraction = float("".join([*groups, last])), float(f"{''.join(groups)}.{last}")
    if not groups:
        return [whole]
    if len(last) != 3 or groups == ["0"]:
        return [fraction]
    return [whole, fraction] if digits.count(".") == 1 and "," not in digits else [whole]


def _bound(number: Token, sentence: Sequence[Token]) -> str | None:
    """The nearest cue that says which side the number is on. After it, only a phrase such as "or more" does."""
    before = [token for token in sentence if 0 < number.place - token.place <= 4]
    after = [
        t
        for t in sentence
        if 0 < t.place - number.place <= 3 and (t.kind != "word" or UNSPACED.match(t.text) or t.text in ("max", "tops"))
    ]
    nearest = sorted([*after, *before], key=lambda token: (token.kind != "phrase", abs(token.place - number.place)))
    return next((min(token.cues & BOUNDS) for token in nearest if token.cues & BOUNDS), None)
