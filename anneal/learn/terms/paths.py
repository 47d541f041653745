"""The values in sight at a call: arguments, context, the members of lists, and what earlier calls told of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from keyword import iskeyword
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.nouns import keyed_thing, singular
from anneal.conditions.values import MISSING, is_gap
from anneal.learn.evidence.moments import Moment
from anneal.learn.priors.names import is_key, is_label, is_secret
from anneal.learn.priors.words import Words, cues, name_words, tool_name_words
from anneal.learn.terms.joins import Join, RecordKeys, joins
from anneal.learn.terms.term import ARGS, CONTEXT, NOW, Kind, Loop, Seen, Term, kind_of, shared_loop
from anneal.learn.weights import WEIGHTS

DEPTH = 4  # of a path into a value; deeper fields belong to a dump of data and not to a rule
JOINS = 2  # steps from the call to a record: the order, and then its customer
WIDEST_RECORD = 40  # an object with more keys is a table
MOST_TERMS = 600


class Paths:
    """Found in a sample of one tool's calls."""

    def __init__(self, moments: Sequence[Moment]) -> None:
        self._moments, self._keys = moments, RecordKeys(moments)
        self._found: dict[c.Expr, Term] = {}
        self._loops = 0
        self._record_fields: dict[c.Expr, set[str]] = defaultdict(set)
        self.look_ups: dict[c.Past, Term] = {}
        """The earlier calls, each joined to the call being judged on the values that they share."""
        for fact in (ARGS, CONTEXT, NOW):
            seen = _known({row: [getattr(moment.facts, fact.name)] for row, moment in enumerate(moments)})
            self._add(Term(fact, kind_of(seen), fact.name, "", (), seen=seen), DEPTH)
        for step in range(JOINS):
            keys = [term for term in self._found.values() if _can_join(term)]
            for term in keys:
                if term.expr not in self._record_fields and (term.origin != "result" or term.cost < 2 * WEIGHTS.step):
                    self._add_records(term, step)
            for join in joins(moments, keys, {past.tool for past in self.look_ups}, loosely=step == JOINS - 1):
                self._add_result(join, step)
        self._add_entries()
        self.terms = [term for term in self._found.values() if term.expr not in (ARGS, CONTEXT)]

    def _add(self, term: Term, depth: int, skip: frozenset[str] = frozenset()) -> None:
        if not term.seen or term.expr in self._found or len(self._found) >= MOST_TERMS:
            return
        if term.kind == Kind.OBJECT and term.expr not in (ARGS, CONTEXT) and self._is_table(term):
            term = replace(term, kind=Kind.TABLE)
        self._found[term.expr] = term
        if depth and term.kind == Kind.OBJECT:
            fields = {key for value in term.values if isinstance(value, dict) for key in value}
            for key in sorted(fields - skip):
                seen = _mapped(
                    term.seen, lambda value, key=key: value.get(key, MISSING) if isinstance(value, dict) else MISSING
                )
                holders = (*term.holders, *term.name, *self._source(term, key))
                self._add(
                    Term(
                        c.at(term.expr, key),
                        kind_of(seen),
                        term.origin,
                        key,
                        name_words(key),
                        holders,
                        term.cost,
                        seen,
                        term.loop,
                    ),
                    depth - 1,
                    skip
                    if isinstance(term.expr, c.Past) and fields.isdisjoint(skip)
                    else frozenset(),  # inside an envelope
                )
        elif depth and term.kind in (Kind.LIST, Kind.TABLE) and not term.loop:
            self._add_members(term, depth - 1)

    def _source(self, holder: Term, key: str) -> Words:
        """What the one look-up that gives a record's field is about: a member's `signed_on` may be the waiver's."""
        tools = self._keys.told_by[holder.key, key] if isinstance(holder.expr, c.Record) else ()
        words = tool_name_words(*tools) if len(tools) == 1 else ()
        return tuple(word for word in words if "looks" not in cues(word) and word not in holder.holders)

    def _is_table(self, term: Term) -> bool:
        """Whether the keys are names of things: many, or unlike field names, or named by an argument."""
        for row, values in term.seen.items():
            given = [value for value in self._moments[row].args.values() if isinstance(value, str)]
            for value in (value for value in values if isinstance(value, dict) and value):
                shapes = {tuple(sorted(part)) if isinstance(part, dict) else None for part in value.values()}
                alike = len(value) > 1 and len(shapes) == 1 and None not in shapes
                if (
                    alike
                    or len(value) > WIDEST_RECORD
                    or not any(map(is_label, value))
                    or not value.keys().isdisjoint(given)
                ):
                    return True
        return False

    def _add_members(self, holder: Term, depth: int) -> None:
        is_list = holder.kind == Kind.LIST
        seen = {
            row: list(value.values() if isinstance(value, dict) else value)
            for row, [value] in holder.seen.items()
            if isinstance(value, list if is_list else dict)
        }
        source = holder.expr if is_list else c.Apply("values", (holder.expr,))
        picks = [row for row, members in seen.items() if self._picks_from(members, self._moments[row])]
        loop = Loop(
            self._loop_name(holder.key), source, holder, holder.origin == "result" and 2 * len(picks) > len(seen)
        )
        member = replace(holder, expr=c.Var(loop.var), kind=kind_of(seen), seen=_known(seen), loop=loop)
        self._add(replace(member, cost=holder.cost + WEIGHTS.step), depth)
        if is_list and member.kind == Kind.OBJECT and not holder.cost:
            for index, word in ((0, "first"), (-1, "last")):
                ends = {row: [values[index]] for row, values in seen.items() if values}
                cost = holder.cost + 3 * WEIGHTS.step
                self._add(
                    replace(
                        holder,
                        expr=c.at(holder.expr, index),
                        kind=member.kind,
                        name=(*holder.name, word),
                        cost=cost,
                        seen=ends,
                    ),
                    1,
                )

    @staticmethod
    def _picks_from(members: Sequence[Any], moment: Moment) -> bool:
        """Whether an argument, or an item of one, is an id in some member."""
        given = [
            item
            for value in moment.args.values()
            for item in (value if isinstance(value, list) else [value])
            if is_key(item)
        ]
        holders = [
            member for member in members if isinstance(member, dict) and any(id in member.values() for id in given)
        ]
        return bool(holders)

    def _loop_name(self, key: str) -> str:
        word = singular("_".join(name_words(key)))
        name = (
            word if word.isascii() and word.isidentifier() and not iskeyword(word) and word not in c.FACTS else "entry"
        )
        self._loops += 1
        return f"{name}__{self._loops}"  # no two loops share a variable, and `with_plain_names` drops the number

    def _add_records(self, key: Term, step: int) -> None:
        for field, tools in self._keys.fields_holding(key).items():
            seen = _known(
                {
                    row: [self._moments[row].facts.history.record({field: value}) for value in values]
                    for row, values in key.seen.items()
                }
            )
            holders = (*name_words(keyed_thing(field)), *name_words(keyed_thing(key.key)), *tools)
            record = Term(
                c.Record(((field, key.expr),)),
                Kind.OBJECT,
                "result",
                field,
                (),
                holders,
                key.cost + step * WEIGHTS.step,
                seen,
                key.loop,
            )
            contested = self._keys.contested(field) - {field}
            self._add(record, DEPTH - 1, contested | {field})
            self._record_fields[key.expr] |= {name for value in record.values for name in value} - contested

    def _add_result(self, join: Join, step: int) -> None:
        tool, where, is_unrelated = join
        past, loop = (
            c.Past(c.Query.RESULT, tool, tuple((name, term.expr) for name, term in where)),
            shared_loop(*(term for _, term in where))[1],
        )
        seen = _known({row: list(self._results(row, join)) for row in range(len(self._moments))})
        cost = max((term.cost for _, term in where), default=0) + (
            WEIGHTS.unrelated * is_unrelated or step * WEIGHTS.step * bool(where)
        )
        holders = tuple(word for _, term in where for word in name_words(keyed_thing(term.key)))
        term = self.look_ups[past] = Term(
            past, kind_of(seen), "result", tool, tool_name_words(tool), holders, cost, seen, loop
        )
        if tool != self._moments[0].tool:  # of the tool's own earlier calls, only the number matters
            # What a record holds is read from there, where it does not go stale.
            held = frozenset().union(*(self._record_fields.get(key.expr, ()) for _, key in where))
            self._add(term, DEPTH, held)

    def _results(self, row: int, join: Join) -> Iterator[Any]:
        columns = [term.seen.get(row, ()) for _, term in join.where]
        for at in range(max(map(len, columns), default=1) if all(columns) else 0):
            where = {name: column[at % len(column)] for (name, _), column in zip(join.where, columns, strict=True)}
            yield self._moments[row].facts.history.ask(c.Query.RESULT, join.tool, where)

    def _add_entries(self) -> None:
        """The entry of a table that another value names, such as the limit for this customer's tier."""
        plain = [term for term in self._found.values() if not term.loop]
        keys = [
            (term, set(map(str, term.values)))
            for term in plain
            if term.kind == Kind.TEXT and term.cost < 2 * WEIGHTS.step
        ]
        for table in (term for term in plain if term.kind in (Kind.TABLE, Kind.OBJECT) and term.key):
            entries = {row: value for row, [value] in table.seen.items() if isinstance(value, dict)}
            names = {name for value in entries.values() for name in value}
            for key in (
                key for key, texts in keys if not names.isdisjoint(texts) and table.expr not in c.walk(key.expr)
            ):
                rows = sorted(entries.keys() & key.seen.keys())
                seen = _known({row: [entries[row].get(str(key.seen[row][0]), MISSING)] for row in rows})
                if 2 * len(seen) > len(rows) and not (
                    self._record_fields.get(key.expr) and kind_of(seen) == Kind.OBJECT
                ):
                    entry = replace(table, expr=c.Get(table.expr, key.expr), kind=kind_of(seen), seen=seen)
                    self._add(replace(entry, holders=(*table.holders, *key.name), cost=max(table.cost, key.cost)), 2)


def _can_join(term: Term) -> bool:
    return term.kind in (Kind.TEXT, Kind.NUMBER, Kind.DATE) and term.origin != "now" and not is_secret(term.key)


def _known(seen: Seen) -> Seen:
    kept = {row: [value for value in values if not is_gap(value)] for row, values in seen.items()}
    return {row: values for row, values in kept.items() if values}


def _mapped(seen: Seen, change: Any) -> Seen:
    return _known({row: [change(value) for value in values] for row, values in seen.items()})


def sample(moments: Sequence[Moment], size: int) -> list[int]:
    """Rows spread over the moments, with the rare kinds (errors, what a person vouched for) kept in."""
    kinds: dict[tuple[bool, ...], list[int]] = defaultdict(list)
    for row, moment in enumerate(moments):
        kinds[moment.good, moment.firm, moment.call.error, moment.episode is None].append(row)
    room = size // min(len(kinds) or 1, 3)
    return sorted(row for rows in kinds.values() for row in rows[:: -(-len(rows) // room)])


def look_ups_of(clauses: Sequence[c.Expr]) -> list[c.Past]:
    """The distinct earlier calls that clauses ask about."""
    pasts = (part for clause in clauses for part in c.walk(clause) if isinstance(part, c.Past))
    return list(dict.fromkeys(replace(past, question=c.Query.RESULT) for past in pasts))


def reads_history(clauses: Sequence[c.Expr]) -> bool:
    return any(isinstance(part, c.Lookup) for clause in clauses for part in c.walk(clause))
