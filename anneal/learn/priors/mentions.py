"""How much of a note a predicate accounts for, and how much it adds that the note does not name."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate
from anneal.conditions.facts import Facts
from anneal.conditions.values import is_number
from anneal.learn.priors.names import is_key
from anneal.learn.priors.note import DAYS_IN, Figure, Note, Token
from anneal.learn.priors.words import Words, cues, folded, likeness, name_words, tool_name_words
from anneal.learn.terms.predicates import Form, Predicate
from anneal.learn.terms.term import Kind, Term
from anneal.learn.terms.thresholds import is_birth
from anneal.learn.weights import WEIGHTS as W

COMPOUND = 9  # letters
SMALL = 12
NEAR = 6  # words
_TENSES = frozenset(["past", "future"])
_UNSPOKEN = frozenset(["filler", "identifier"])
"""Words of a name that people leave out."""
_ANSWERS = {"yes", "no", "true", "false", "y", "n", "ja", "nein", "si"}
"""Labels that are flags in all but type."""
_CUES = {
    Form.NOT_CALLED: ("order",),
    Form.CALLED: ("again",),
    Form.PRESENCE: ("lacking",),
    Form.AFFIX: ("start", "end"),
    Form.EQUALITY: ("same",),
    Form.MEMBERSHIP: ("member", "same"),
}


@dataclass
class Account:
    """The words that something accounts for, each with its gain, and the loss for what it leaves unnamed."""

    gains: dict[str, float] = field(default_factory=dict)
    loss: float = 0
    naming: set[Token] = field(default_factory=set)
    """The words that name a fact or a value itself, and not only its surroundings."""
    has_unnamed_value: bool = False

    @property
    def score(self) -> float:
        return sum(self.gains.values()) - self.loss

    def gain(self, key: str, worth: float) -> None:
        if worth > self.gains.get(key, 0):
            self.gains[key] = worth

    def __add__(self, other: "Account") -> "Account":
        both = Account(dict(self.gains), self.loss + other.loss, self.naming | other.naming)
        for key, worth in other.gains.items():
            both.gain(key, worth)
        return both


class Mentions:
    """One note, set against the facts of the call that it is about."""

    def __init__(
        self, note: Note, tool: str, facts: Facts, labels: Mapping[str, Sequence[str]], pointed: Collection[c.Expr] = ()
    ) -> None:
        """`labels` are the values that each field has had anywhere, and `pointed` the facts that the person picked."""
        self.note, self._facts, self._labels, self._pointed = note, facts, labels, pointed
        own = tool_name_words(tool)
        self._expected = {token.text for token in note.words if any(likeness(word, token.text) for word in own)}
        self.echoes: set[Token] = set()
        self.field_words: set[str] = set()
        self._matches = cache(self._matches_of)
        self.of_term = cache(self._of_term)
        self.of_label = cache(self._of_label)
        self.relevance = cache(self._relevance)
        self.values = cache(self._values_of)
        self._distance = cache(note.distance)

    def _relevance(self, term: Term) -> float:
        return sum(self.of_term(term).gains.values()) + sum(self._labels_named(leaf) for leaf in term.leaves)

    def _labels_named(self, term: Term) -> bool:
        if term.kind not in (Kind.TEXT, Kind.LIST):
            return False
        texts = {
            text
            for value in term.values
            for text in (value if isinstance(value, list) else [value])
            if isinstance(text, str)
        }
        return any(map(self._says_some, [*sorted(texts)[:50], *self._labels.get(term.key, ())]))

    def _says_some(self, text: str) -> bool:
        return any(self._matches(word) for word in name_words(text)[:12]) or self.is_named(text)

    def is_named(self, label: str) -> bool:
        return bool(self.of_label(label).naming)

    def is_spelled_out(self, label: str) -> bool:
        """Whether the note has the very words of a value, as part of its rule."""
        account, words = self.of_label(label), name_words(label)
        is_exact = all(any(likeness(word, token.text) == 1 for token in account.naming) for word in words)
        return bool(account.naming) and is_exact and not all(map(self.note.is_anecdote, account.naming))

    def is_expected(self, token: Token) -> bool:
        """Whether a word is part of the tool's name, so that any note about the tool may use it."""
        return token.text in self._expected

    def is_idle(self, token: Token) -> bool:
        """Whether a word is no cue and no part of the tool's name, so that it should have named a fact."""
        return token.kind == "word" and not token.cues and not self.is_expected(token)

    def of_tool(self, tool: str) -> Account:
        self._add_words(account := Account(), tool_name_words(tool), W.holder, naming=False)
        return account

    def of_argument(self, name: str) -> Account:
        self._add_words(account := Account(), name_words(name), W.name, naming=False)
        return account

    def _matches_of(self, word: str) -> list[tuple[Token, float]]:
        found = [(token, likeness(word, token.text)) for token in self.note.words]
        return [(token, strength) for token, strength in found if strength] or self._spelled_out(word)

    def _spelled_out(self, initials: str) -> list[tuple[Token, float]]:
        """The words of the note for which an abbreviation in a name stands, as "purchase order" does for `po`."""
        words = self.note.words
        for start in range(len(words) - len(initials) + 1) if 2 <= len(initials) <= 3 and not cues(initials) else ():
            run = words[start : start + len(initials)]
            if "".join(each.text[0] for each in run) == initials and run[-1].place - run[0].place < len(initials):
                return [(each, W.inflected) for each in run]
        return []

    def _add_words(
        self, account: Account, words: Words, worth: float, *, naming: bool, is_value: bool = False
    ) -> float:
        """Credit the words of a name, and give the share of them that the note has."""
        spoken = [word for word in words if cues(word).isdisjoint(_UNSPOKEN)] or list(words)
        share, gains = 0.0, defaultdict[str, float](float)
        for word in dict.fromkeys(spoken):
            found = sorted(self._matches(word), key=lambda match: -match[1])
            for rank, (token, strength) in enumerate(found[:2]):  # a second word for the same thing adds less
                gains[token.text] += worth * strength * self._weight(token, is_value=is_value) / (1 + 2 * rank)
                if naming:
                    account.naming.add(token)
            share += bool(found) / len(set(spoken))
        for text, gain in gains.items():  # a compound may hold several words of the name
            account.gain(text, gain if len(text) > COMPOUND else min(gain, worth))
        return share

    def _weight(self, token: Token, *, is_value: bool) -> float:
        """A value counts less where it is only this case's, and a name where any note about the tool might use it."""
        return W.expected if (self.note.is_anecdote(token) if is_value else token.text in self._expected) else 1

    def _of_label(self, label: str) -> Account:
        account, words = Account(), name_words(label)
        exact = [
            t
            for t in self.note.tokens
            if t.written == label
            or (t.kind == "literal" and folded(label).lstrip("@") in (t.text, t.text.rpartition("@")[2]))
        ]
        if folded(label) in _ANSWERS:
            return account
        if exact and (len(label) > 2 or not label.islower()) and not (label == "A" and self.note.opens(exact[0])):
            account.gain(exact[0].text, W.value * self._weight(exact[0], is_value=True))
            account.naming.add(exact[0])
            return account
        if label in self.note.quoted:
            return Account({label: W.value}, 0, {token for token in self.note.tokens if token.text in words})
        share = self._add_words(account, words, W.value / max(len(words), 1) ** 0.5, naming=True, is_value=True)
        if share < 0.5:
            return Account()
        account.loss = W.unnamed * (1 - share)
        return account

    def _of_term(self, term: Term) -> Account:
        if term.parts:
            parts = [self.of_term(part) for part in term.parts]
            if term.label:
                parts[0] = self._with_label(parts[0], self.of_label(term.label))
            account = sum(parts, Account())
            if term.unit == "day" and all(part.origin != "now" for part in term.parts):
                account.loss += W.cue * sum(not part.naming for part in parts)  # an end that goes unsaid is now
            if term.cue and term.cue not in self.note.cues:
                account.loss += W.cue
            elif term.cue:
                account.gain(term.cue, W.cue)
            self._add_echo(account, term)
            return account
        account = Account()
        if term.expr in self._pointed or any(term.loop and term.loop.holder.expr == fact for fact in self._pointed):
            return Account({str(term.expr): W.figure}, 0, {Token(str(term.expr), "", "word", -1, -1, frozenset())})
        if term.origin == "now":
            return account
        holders = self._add_words(account, term.holders, W.holder, naming=False)
        if term.loop:  # "a line over 75" is about the line's amount
            self._add_words(account, term.loop.holder.name, W.name - W.cue, naming=False)
        share = self._add_words(account, term.name, W.name / max(len(term.name) - 1, 1) ** 0.5, naming=True)
        if term.cue and term.cue in self.note.cues:
            uses = [token for token in self.note.tokens if term.cue in token.cues]
            account.gain(term.cue, W.tie if all(map(self.note.is_anecdote, uses)) else W.name)
        if self._add_echo(account, term):
            share = max(share, 0.5)
        implied = (0.5 if term.origin == "args" or term.loop else 1) * (0.7 if holders else 1)
        account.loss = W.unnamed * implied * (1 if not share else (1 - share) / 2)
        return account

    def _add_echo(self, account: Account, term: Term) -> bool:
        """Credit the words that repeat the term's value at the wrong call."""
        found = False
        for value in self.values(term):
            tokens = [figure.token for figure in self.note.figures if is_echo(figure, value, term.unit)]
            if isinstance(value, str) and (is_key(value) or term.kind == Kind.DATE):
                tokens = [
                    t
                    for t in self.note.tokens
                    if t.kind in ("literal", "number")
                    and t.text.lstrip("#") in (folded(value).lstrip("#"), folded(value[:10]))
                ]
            elif isinstance(value, str) and len(value) < 40 and not (label := self.of_label(value)).loss:
                tokens = [token for token in label.naming if token.text not in self._expected]
            for token in tokens:
                account.gain(token.text, W.echo / len(tokens))
                if token.kind == "literal":
                    account.naming.add(token)
                found = True
        return found

    def _values_of(self, term: Term) -> list[Any]:
        members = evaluate(term.loop.source, self._facts) if term.loop else [None]
        scopes = (
            [{term.loop.var: each} if term.loop else {} for each in members[:50]] if isinstance(members, list) else []
        )
        return [evaluate(term.expr, self._facts, scope) for scope in scopes]

    @staticmethod
    def _with_label(term: Account, label: Account) -> Account:
        """A value that is named says which field is meant."""
        both = term + label
        both.loss = label.loss if label.naming else both.loss
        return both

    def of(self, predicate: Predicate) -> Account:
        terms = [self.of_term(term) for term in predicate.terms]
        account = sum(terms, Account())
        if predicate.form == Form.PHRASE and not (
            account.naming or predicate.values[0] in map(str.lower, self.note.quoted)
        ):
            return Account()  # any word of a note may occur in some text
        if predicate.values:
            account = self._with_values(account, predicate)
        if figure := predicate.figure:
            self._add_figure(account, figure, predicate)
        if predicate.form == Form.THRESHOLD and predicate.terms[0].cue == "again" and "again" not in self.note.cues:
            account.loss += W.cue
        is_match = predicate.form in (Form.EQUALITY, Form.MEMBERSHIP)
        if is_match and terms[0].naming and terms[0].naming == terms[1].naming and not terms[0].loss + terms[1].loss:
            account.gain("both", W.name - W.cue)  # one word names both sides, as in "keep the address"
        if predicate.op != "!=" or not (predicate.values or predicate.form == Form.FLAG):  # unless it is an exemption
            account.loss += sum(
                account.gains.get(word.text, 0) for word in account.naming if self.note.is_permitted(word)
            )
        # What belongs together is said together.
        groups = [frozenset(each.naming) for each in map(self.of_term, predicate.leaves) if each.naming]
        groups += [frozenset([figure.token])] if figure else []
        for one, other in pairwise(groups):
            account.loss += min(W.unnamed, W.apart * max(0, self._distance(one, other) - NEAR))
        if (tense := next(iter(self._cues_for(predicate)), "")) in _TENSES and self.note.cues & _TENSES == _TENSES - {
            tense
        }:
            account.loss += W.cue  # the note speaks of the other side of now
        for cue in self._cues_for(predicate):
            if cue in ("past", "future") and cue in self.note.cues and predicate.form == Form.ORDER:
                # "In the past" can only be said of a date, so that need not be named.
                account.loss = max(0, account.loss - W.cue)
                account.naming |= {token for token in self.note.tokens if cue in token.cues}
            if cue in self.note.cues:
                account.gain(
                    cue if predicate.form == Form.CONSENT else "relation",
                    W.figure if predicate.form == Form.CONSENT else W.cue,
                )
                account.naming |= {t for t in self.note.tokens if cue in t.cues and predicate.form == Form.CONSENT}
        return account

    def _add_figure(self, account: Account, figure: Figure, predicate: Predicate) -> None:
        term, words = predicate.terms[0], set(account.gains)
        if not self.is_stated(figure) and not (term.cue == "again" and figure.token.kind == "word"):
            account.gain(figure.token.text, W.echo)
            account.loss += W.unnamed
            return
        account.gain(figure.token.text, W.figure)
        account.naming.add(figure.token)
        if (figure.unit in DAYS_IN) != (term.unit in DAYS_IN) and (
            figure.unit or (term.parts and not is_birth(term.leaves[0]))
        ):
            account.loss += W.unnamed
        elif figure.unit:
            account.gain(f"unit of {figure.token.text}", W.cue)
        elif figure.noun and figure.noun.text not in words and figure.noun.text in self.field_words:
            account.loss += W.unnamed  # "2 approvers" is about nothing but approvers
        beside = frozenset(token for token in self.note.words if token.text in words)
        if beside and self._distance(beside, frozenset([figure.token])) <= NEAR // 2:
            account.gain(f"beside {figure.token.text}", W.cue)

    def is_stated(self, figure: Figure) -> bool:
        """Whether a number is given as part of the rule."""
        if figure.token in self.echoes:
            return False
        if figure.bound or figure.unit or figure.token.kind == "number":
            return True
        return bool(figure.noun and figure.noun.text in self.field_words) and not self.note.is_anecdote(figure.token)

    def note_numbers(self, numbers: Iterable[Term], shown: Iterable[Any] = ()) -> None:
        """Find the figures that only repeat a number of the wrong call, or one that the correction has `shown`."""
        values: list[tuple[Any, str | None, bool, bool]] = [(value, None, True, True) for value in shown]
        for term in numbers:
            named = self.of_term(term).naming
            self.field_words |= {token.text for token in named}
            unit = "age" if term.unit == "day" and is_birth(term.leaves[0]) else term.unit
            values += [
                (value, unit, term.origin == "context", bool(named))
                for value in self.values(term)
                if named or unit != "count"
            ]
        for figure in self.note.figures:
            # A limit such as "at most 2" too often equals a small or an unnamed number of the call by chance.
            sure = [
                (value, unit)
                for value, unit, is_given, is_named in values
                if is_given or not figure.bound or (is_named and figure.value > SMALL)
            ]
            if any(is_echo(figure, value, unit) for value, unit in sure):
                self.echoes.add(figure.token)
        self.note.add_case_values(self.echoes)
        for remembered in (self.of_term, self.of_label, self.relevance):
            remembered.cache_clear()

    def _with_values(self, account: Account, predicate: Predicate) -> Account:
        labels = [self.of_label(value) for value in predicate.values]
        named = [label for label in labels if label.naming]
        both = self._with_label(account, sum(named, Account()))
        if not {folded(value) for value in predicate.values} <= _ANSWERS:
            # With only the field named, "other than what is usual" is the likelier meaning.
            each = W.unnamed * (0.5 if predicate.op == "!=" and predicate.form == Form.LABEL else 1)
            both.loss += each * (len(labels) - len(named)) ** 0.5
            both.has_unnamed_value = not all(label.naming and not label.loss for label in labels)
        return both

    def _cues_for(self, predicate: Predicate) -> Iterable[str]:
        if predicate.form == Form.CONSENT:
            return ("confirm",)
        if predicate.terms[0].unit == "day" and len(predicate.terms[0].parts) == 2:
            origins = [part.origin for part in predicate.terms[0].parts]
            if "now" not in origins:
                return ("order",)
            return ("past", "today") if origins[1] == "now" else ("future", "today")
        if predicate.form == Form.LIMIT:
            return ("same",) if predicate.op == "!=" else ("upper_bound", "lower_bound")
        return _CUES.get(predicate.form, ())

    def loose_figures(self, account: Account) -> list[Figure]:
        """The numbers of the note that an account leaves out, and that are no values of the wrong call."""
        figures = [each for each in self.note.figures if each.token.kind == "number" and self.is_stated(each)]
        used = {each.size for each in self.note.figures if each.token.text in account.gains}
        return list({each.token: each for each in figures if each.size not in used}.values())


def is_echo(figure: Figure, value: Any, unit: str | None) -> bool:
    if not is_number(value) or figure.token.kind != "number":
        return False
    if unit == "age":
        return 0 <= value / DAYS_IN["year"][-1] - figure.value < 1
    if figure.unit in DAYS_IN and unit not in DAYS_IN:
        return False
    if unit in DAYS_IN and figure.unit in DAYS_IN:
        return not figure.bound and abs(value * DAYS_IN[unit][0] / DAYS_IN[figure.unit][0] - figure.value) < 1
    return abs(value - figure.value) < (1 if abs(value) > 50 else 0.01)
