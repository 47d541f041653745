"""A condition in plain English."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import NamedTuple, TypeGuard

from anneal.conditions import tree as c
from anneal.conditions.functions import function_named
from anneal.conditions.nouns import adjective, keyed_thing, last_key, noun_for, singular, spoken
from anneal.conditions.printer import spell
from anneal.conditions.values import is_number
from anneal.text import figure, listed

ARGS, CONTEXT, NOW = c.Fact("args"), c.Fact("context"), c.Fact("now")
_FACTS = {
    "args": "the arguments",
    "context": "the context",
    "state": "the state",
    "user_text": "the user's latest message",
    "agent_text": "the agent's latest message",
    "reply": "the reply",
    "now": "now",
}
_OWNERS: dict[c.Expr, str] = {ARGS: "the call", CONTEXT: "the context"}
_PROJECT = c.at(CONTEXT, "project")
_PROJECT_LISTS = {
    **{c.at(_PROJECT, name): f"{name} files" for name in ("changed", "created", "differing")},
    c.at(_PROJECT, "ran"): "successful commands",
    c.at(_PROJECT, "added"): "additions",
    c.at(_PROJECT, "syntax"): "added constructs",
}
# Whoever approves a rule on `passes` has to see that it runs a command.
_PROJECT_TESTS = {
    c.at(_PROJECT, "passes"): (
        "ANNEAL runs {} in the project and it succeeds",
        "ANNEAL runs {} in the project and it fails",
    ),
    c.at(_PROJECT, "has_read"): ("the agent has read {}", "the agent has not read {}"),
}
OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">", "in": "not in", "not in": "in"}
MIRRORED = {"==": "==", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
_AMOUNTS = {"==": "exactly", "!=": "other than", "<": "less than", "<=": "at most", ">": "more than", ">=": "at least"}
_TIMES = {"<": "before", "<=": "no later than", ">": "after", ">=": "no earlier than"}
_ARITHMETIC = {"+": "plus", "-": "minus", "*": "times", "/": "divided by", "//": "whole-divided by", "%": "modulo"}
_FOLDS = {c.Fold.SUM: "total", c.Fold.MIN: "lowest", c.Fold.MAX: "highest"}
_RESERVED = {"true", "false", "empty", "missing", "present", "now", "not", "or", "and", "a", "the", "in"}


class Group(NamedTuple):
    """Clauses of which all, or any, must hold."""

    needs_all: bool
    clauses: "list[Clause]"


Clause = str | Group


def inline(clause: Clause) -> str:
    if isinstance(clause, str):
        return clause
    parts = [part if isinstance(part, str) and ", " not in part else f"({inline(part)})" for part in clause.clauses]
    return (" and " if clause.needs_all else " or ").join(parts)


def negatives(expr: c.Expr, denied: bool = False) -> int:
    """How many clauses would have a "not" in them."""
    match expr:
        case c.Not(operand):
            return negatives(operand, not denied)
        case c.And(operands) | c.Or(operands):
            return sum(negatives(operand, denied) for operand in operands)
        case c.Over(c.Fold.ANY | c.Fold.ALL, element):
            return negatives(element, denied)
        case c.Compare(op):
            return int((OPPOSITES[op] if denied else op) in ("!=", "not in"))
    return int(denied)


def value_phrase(value: object) -> str:
    """A value as it stands in a sentence: in quotes, unless it is a number or a single plain word."""
    if value is None or isinstance(value, bool):
        return "empty" if value is None else str(value).lower()
    if isinstance(value, str) and re.fullmatch(r"[^\W\d](\w*[^\W_])?", value) and value not in _RESERVED:
        return value
    if isinstance(value, float):
        return f"{Decimal(repr(value)):f}"
    return spell(c.Const(value)) if isinstance(value, str | int) else str(value)


class Narrator:
    """Puts the expressions of one patch into words, so that each thing in them has one name throughout."""

    def __init__(self, trees: Iterable[c.Expr] = (), names: c.Names = ()) -> None:
        parts = list(dict.fromkeys(part for tree in trees for part in c.walk(tree)))
        nouns: dict[c.Expr, str] = {part: noun_for(part) for part in parts if _is_thing(part)}
        nouns |= {value: _noun(name, value) for name, value in names if value in parts and _deserves_name(value)}
        uses = Counter(nouns.values())
        self._nouns = {thing: noun for thing, noun in nouns.items() if noun and uses[noun] == 1}
        short = {part: _short_name(part) for part in parts if _is_plain_fact(part)}
        uses.update(short.values())
        self._short = {fact: name for fact, name in short.items() if uses[name] == 1}
        self._members: dict[c.Expr, str] = {}
        self._innermost: c.Expr | None = None

    def definitions(self) -> list[str]:
        """What the names stand for, where that is not plain."""
        found = []
        for thing, noun in self._nouns.items():
            if not any(isinstance(part, c.Var) for part in c.walk(thing)) or isinstance(thing, c.Over | c.Arith):
                named_by_call = isinstance(thing, c.Record) and all(
                    c.path_of(value)[0] == ARGS and keyed_thing(last_key(value)) in (noun, "")
                    for _, value in thing.where
                )
                if not named_by_call:
                    found.append(f'"the {noun}" means {self._described(thing)}')
        return found

    def clause(self, expr: c.Expr, denied: bool = False) -> Clause:
        """Negations are pushed inwards, which three-valued logic allows."""
        match expr:
            case c.Not(operand):
                return self.clause(operand, not denied)
            case c.And(operands) | c.Or(operands):
                group = Group(isinstance(expr, c.And) != denied, [])
                for part in (self.clause(operand, denied) for operand in operands):
                    is_alike = isinstance(part, Group) and part.needs_all == group.needs_all
                    group.clauses.extend(part.clauses if isinstance(part, Group) and is_alike else [part])
                return group
            case c.Compare(op, left, right):
                return self._comparison(OPPOSITES[op] if denied else op, left, right)
            case c.Past(c.Query.CALLED, tool, where):
                return f"`{tool}` has {'not ' if denied else ''}been called{self.arguments(where)}"
            case c.Apply("has", (c.Record() as record,)):
                return f"{self.phrase(record)} has {'not ' if denied else ''}been looked up"
            case c.Apply(name, operands) if (function := function_named(name)).denial:
                wording = function.denial if denied else function.wording
                if isinstance(first := operands[0], c.Get) and first.base == _PROJECT:  # these are all lists
                    wording = wording.replace("{} has ", "{} have ", 1)
                return wording.format(*map(self.operand, operands))
            case c.Over(c.Fold.ANY | c.Fold.ALL):
                return self._quantified(expr, denied)
            case c.Get(table, c.Const() as key) if table in _PROJECT_TESTS:
                return _PROJECT_TESTS[table][denied].format(spell(key))
        return self._comparison("==", expr, c.Const(not denied))

    def claim(self, expr: c.Expr, denied: bool = False) -> str:
        return inline(self.clause(expr, denied))

    def operand(self, expr: c.Expr) -> str:
        """The phrase for one side of a test."""
        return self.phrase(expr)

    def _comparison(self, op: str, left: c.Expr, right: c.Expr) -> str:
        if op in ("in", "not in"):
            return self._membership(op == "not in", left, right)
        if isinstance(left, c.Const) or left == NOW:
            op, left, right = MIRRORED[op], right, left
        is_not = "not " if op == "!=" else ""
        match left, right:
            case c.Apply("days_between", (earlier, later)), _ if left not in self._nouns:
                return self._span(op, left, earlier, later, right)
            case c.Past(c.Query.POSITION), c.Past(c.Query.POSITION) if op in _TIMES:
                first, second = (f"the latest `{p.tool}`{self.arguments(p.where)}" for p in (left, right))
                return f"{first} came {_TIMES[op]} {second}"
            case c.Past(c.Query.RESULT, tool, where), c.Const() if op not in _TIMES and left not in self._nouns:
                returned = "did not return" if is_not else "returned"
                return f"`{tool}` {returned} {self.phrase(right)}{self.arguments(where)}"
            case _, c.Fact("now") if op in _TIMES:
                return f"{self.operand(left)} is {'in the past' if op[0] == '<' else 'in the future'}" + (
                    " or now" if op[1:] else ""
                )
            case c.Get(owner, c.Const(str(name))), c.Const(bool(value)) if op == "==" and (quality := adjective(name)):
                if owner not in _OWNERS:
                    return f"{self.phrase(owner)} is {'' if value else 'not '}{quality}"
        subject = f"{self.operand(left)} {'are' if self._is_many(left) else 'is'}"
        if op in ("==", "!="):
            same = "the same as " if left in self._members and right in self._members else ""
            return f"{subject} {is_not}{same}{self.operand(right)}"
        is_date = isinstance(right, c.Const) and re.match(r"\d{4}-\d\d", str(right.value))
        return f"{subject} {(_TIMES if is_date else _AMOUNTS)[op]} {self.operand(right)}"

    def _is_many(self, expr: c.Expr) -> bool:
        name = self._nouns.get(expr) or (
            last_key(expr) if isinstance(expr, c.Get) and expr.key == c.Const(last_key(expr)) else ""
        )
        return _is_plural(name) and " of " not in self.phrase(expr)

    def _span(self, op: str, span: c.Expr, earlier: c.Expr, later: c.Expr, limit: c.Expr) -> str:
        if limit == c.Const(0) and op in _TIMES:
            if NOW in (earlier, later):
                return self._comparison(op, later, earlier)
            return f"{self.operand(later)} is {_TIMES[op]} {self.operand(earlier)}"
        if not (isinstance(limit, c.Const) and is_number(limit.value)):
            return f"{self.operand(span)} is {_AMOUNTS[op]} {self.operand(limit)}"
        hours = limit.value * 24
        length = f"{figure(hours, 6)} hours" if 0 < abs(hours) <= 24 else f"{figure(limit.value, 6)} days"
        if NOW in (earlier, later):
            moment, side = (earlier, "ago") if later == NOW else (later, "from now")
            return f"{self.operand(moment)} is {_AMOUNTS[op]} {length} {side}"
        return f"{self.operand(later)} is {_AMOUNTS[op]} {length} after {self.operand(earlier)}"

    def _membership(self, denied: bool, item: c.Expr, holder: c.Expr) -> str:
        if isinstance(holder, c.Items) and holder.items:
            choices = listed(map(self.phrase, holder.items), "or")
            return f"{self.operand(item)} is {'other than ' if denied else ''}{choices}"
        if isinstance(item, c.Const) or (isinstance(holder, c.Fact) and holder not in (ARGS, CONTEXT)):
            part = spell(item) if isinstance(item, c.Const) else self.operand(item)
            return f"{part} is {'not ' if denied else ''}in {self.phrase(holder)}"
        return f"{self.operand(item)} is {'not ' if denied else ''}among {self.phrase(holder)}"

    def _quantified(self, over: c.Over, denied: bool) -> str:
        var, source = c.Var(over.var), self.phrase(over.source)
        match over.element:
            case c.Compare("==" | "!=" as op, left, right) if not over.keep and (op == "==") == (
                over.fold == c.Fold.ANY
            ):
                for field, other in ((left, right), (right, left)):
                    if (
                        isinstance(field, c.Get)
                        and field.base == var
                        and last_key(field)
                        and var not in c.walk(other)
                        and not isinstance(other, c.Const)
                    ):
                        absent = denied == (op == "==")
                        wanted = f"the {spoken(last_key(field))} of {'any' if absent else 'one'} {_of(source)}"
                        return f"{self.operand(other)} is {'not ' if absent else ''}{wanted}"
        which = "at least one" if (over.fold == c.Fold.ANY) != denied else "each"
        with self.inside(over):
            members = f"{which} {self._range(over, source)}"
            body = self.clause(over.element, denied)
            subject = f"{self.phrase(var)} " if ", " not in over.var else None
            if isinstance(body, str) and subject and body.startswith(subject) and not over.keep:
                return f"{members} {body.removeprefix(subject)}"
            return f"for {members}, {inline(body)}"

    def _range(self, over: c.Over, source: str) -> str:
        members = f"pair of {source}" if ", " in over.var else _of(source)
        return f"{members} where {self.claim(over.keep)}" if over.keep else members

    @contextmanager
    def inside(self, over: c.Over) -> Iterator[None]:
        """Name the loop's variables for as long as its body is being put into words."""
        outer, innermost = dict(self._members), self._innermost
        names = c.loop_names(over.var)
        sources = c.parts(over.source) if len(names) > 1 else [over.source]
        for var, source in zip(names.values(), sources, strict=True):
            listing = c.parts(source)[0] if isinstance(source, c.Apply) else source
            plural = _PROJECT_LISTS.get(listing) or spoken(last_key(listing))
            noun = singular(plural) if singular(plural) != plural else "entry"
            while noun in self._members.values():
                noun = f"{'matching' if len(names) > 1 else 'other'} {noun}"
            self._members[var] = noun
        self._innermost = c.Var(over.var) if len(names) == 1 else None
        try:
            yield
        finally:
            self._members, self._innermost = outer, innermost

    def phrase(self, expr: c.Expr) -> str:
        """A term as a noun phrase."""
        if expr in self._members:
            return f"that {self._members[expr]}"
        if isinstance(expr, c.Record) and len(expr.where) == 1:
            # The record of a thing that has been named already, by that thing's own key.
            [(_, value)] = expr.where
            owner, noun = value.base if isinstance(value, c.Get) else value, noun_for(expr)
            if keyed_thing(self._members.get(value, "")).endswith(noun):
                return f"that {keyed_thing(self._members[value])}"
            if (
                not _is_thing(owner)
                and self.phrase(owner).endswith(f" {noun}")
                and keyed_thing(last_key(value)) == noun
            ):
                return self.phrase(owner)
        if expr in self._nouns and not (isinstance(expr, c.Lookup) and any(p in self._members for p in c.walk(expr))):
            return f"the {self._nouns[expr]}"
        return f"the {self._short[expr]}" if expr in self._short else self._described(expr)

    def _described(self, expr: c.Expr) -> str:
        match expr:
            case c.Const(value):
                return value_phrase(value)
            case c.Fact(name):
                return _FACTS[name]
            case c.Var(name):
                return spoken(name)
            case c.Items(items):
                return f"[{', '.join(map(self.phrase, items))}]"
            case c.Object(fields):
                return f"({', '.join(f'{key}: {self.phrase(value)}' for key, value in fields)})"
            case c.Get():
                return self._field(expr)
            case c.Arith(op, left, right):
                return f"{self._bracketed(left)} {_ARITHMETIC[op]} {self._bracketed(right)}"
            case c.IfElse(test, then, otherwise):
                return f"{self._bracketed(then)} if {self.claim(test)}, and otherwise {self.phrase(otherwise)}"
            case c.Record(where):
                keys = listed(f"whose {spoken(key)} is {self.phrase(value)}" for key, value in where)
                return f"the {'one' if expr in self._nouns and not self._members else noun_for(expr)} {keys}"
            case c.Past(question, tool, where) if question != c.Query.CALLED:
                return _QUERIES[question].format(f"`{tool}`{self.arguments(where)}")
            case c.Apply("len", (operand,)) if _is_plural(whole := self.phrase(operand)):
                return f"the number of {whole if chr(39) in whole else whole.removeprefix('the ')}"
            case c.Apply(name, operands) if not (function := function_named(name)).denial:
                return function.wording.format(*map(self.phrase, operands))
            case c.Over(fold) if fold in _FOLDS:
                return self._aggregate(expr)
        return f"whether {self.claim(expr)}"

    def _bracketed(self, expr: c.Expr) -> str:
        is_compound = isinstance(expr, c.Arith | c.IfElse | c.Over) and expr not in self._nouns
        return f"({self.phrase(expr)})" if is_compound else self.phrase(expr)

    def _aggregate(self, over: c.Over) -> str:
        kind, source = _FOLDS[over.fold], self.phrase(over.source)
        if over == c.over_members(over.fold, over.source):
            items = listed(map(self._bracketed, over.source.items)) if isinstance(over.source, c.Items) else source
            return f"the {kind} of {items}"
        with self.inside(over):
            members = self._range(over, source).removeprefix("of ")
            if over.fold == c.Fold.SUM and over.element == c.Const(1):
                return f"the number of {members}"
            if isinstance(over.element, c.Get) and over.element.base == c.Var(over.var):
                return f"the {kind} {spoken(last_key(over.element))} of {members}"
            return f"the {kind}, over {members}, of {self._bracketed(over.element)}"

    def _field(self, expr: c.Get) -> str:
        root, keys = c.path_of(expr)
        if isinstance(root, c.Object):
            table = self.phrase(root) if root in self._nouns else f"the table {self.phrase(root)}"
            return f"the value for {listed(map(self.phrase, keys))} in {table}"
        owner = _OWNERS.get(expr.base) or self.phrase(expr.base)
        if expr in _PROJECT_LISTS:
            return f"{owner}'s {_PROJECT_LISTS[expr]}"
        match expr.key:
            case c.Const(str(name)) if expr.base == self._innermost:
                return f"its {spoken(name)}"
            case c.Const(str(name)):
                is_simple = re.fullmatch(r"(the|that) [^'`]*", owner) and not re.search(" (of|in|whose) ", owner)
                return f"{owner}'s {spoken(name)}" if is_simple else f"the {spoken(name)} of {owner}"
            case c.Const(0 | -1 as index):
                which, plural = "last" if index else "first", spoken(last_key(expr.base))
                if plural and _is_plural(plural) and owner.endswith(plural):
                    return f"{owner.removesuffix(plural)}{which} {singular(plural)}"
                return f"the {which} entry of {owner}"
            case c.Const(int(index)):
                return f"entry {index + 1} of {owner}" if index > 0 else f"entry {-index} from the end of {owner}"
        return f"the entry for {self.phrase(expr.key)} in {owner}"

    def arguments(self, where: Iterable[tuple[str, c.Expr]]) -> str:
        """Such as ` with the same order id`, or nothing."""
        same = [spoken(name) for name, value in where if value == c.at(ARGS, name)]
        given = [f"{self.phrase(value)} as its {spoken(name)}" for name, value in where if value != c.at(ARGS, name)]
        parts = [f"the same {listed(same)}", *given] if same else given
        return f" with {listed(parts)}" if parts else ""


_QUERIES = {
    c.Query.RESULT: "the latest result of {}",
    c.Query.RESULTS: "the results of {}",
    c.Query.COUNT: "the number of earlier calls of {}",
    c.Query.POSITION: "the position of the latest {}",
}


def _is_thing(expr: c.Expr) -> TypeGuard[c.Lookup]:
    return isinstance(expr, c.Record) or (isinstance(expr, c.Past) and expr.question == c.Query.RESULT)


def _noun(name: str, value: c.Expr) -> str:
    is_count = isinstance(value, c.Over) and value.element == c.Const(1)
    return f"number of {spoken(name)}" if is_count and _is_plural(name) else spoken(name)


def _deserves_name(value: c.Expr) -> bool:
    """Tests, constants and plain paths read better written out."""
    match value:
        case c.Apply(name):
            return not function_named(name).denial
        case c.Over(fold):
            return fold in _FOLDS
        case c.Get():
            return isinstance(c.path_of(value)[0], c.Object)
    return _is_thing(value) or isinstance(value, c.Arith | c.IfElse | c.Object)


def _is_plain_fact(expr: c.Expr) -> bool:
    """An argument, or a fact of the context whose last name says enough."""
    if not (isinstance(expr, c.Get) and isinstance(expr.key, c.Const) and isinstance(expr.key.value, str)):
        return False
    is_grouped = isinstance(expr.base, c.Get) and expr.base.base == CONTEXT and _is_plural(last_key(expr.base))
    return expr.base in (ARGS, CONTEXT) or is_grouped


def _short_name(fact: c.Expr) -> str:
    return spoken(last_key(fact))


def _is_plural(phrase: str) -> bool:
    return singular(phrase) != phrase


def _of(source: str) -> str:
    return f"of {source}" if _is_plural(source) else f"entry of {source}"


def claim(expr: c.Expr, denied: bool = False, names: c.Names = ()) -> str:
    """A condition by itself, as one clause."""
    return Narrator([expr], names).claim(expr, denied)
