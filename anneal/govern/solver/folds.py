"""Generators as SMT terms: exact for a short list, and open for a longer one."""

from __future__ import annotations

from typing import TYPE_CHECKING, assert_never

from anneal.conditions import tree as c
from anneal.govern.solver.smt import conjoin, disjoin
from anneal.govern.solver.substitution import bind
from anneal.govern.solver.symbols import Value

if TYPE_CHECKING:
    from anneal.govern.solver.encoder import Encoder

WITNESS_ITEMS = 2  # enough for a list to hold one member that passes a test and one that fails it
_KINDS = {
    c.Fold.ANY: ("yes", "no"),
    c.Fold.ALL: ("yes", "no"),
    c.Fold.SUM: ("number",),
    c.Fold.MIN: ("number", "text"),
    c.Fold.MAX: ("number", "text"),
}


def first_members(encoder: Encoder, source: c.Expr) -> list[c.Expr]:
    """A witness keeps a list so short that these are all its members."""
    if isinstance(source, c.Apply) and source.function == "zip":
        return list(map(c.Items, zip(*(first_members(encoder, side) for side in source.operands), strict=True)))
    whole = encoder.term(source)
    encoder.symbols.needs.append(f"(=> {whole.among('list')} (<= 0 (size {whole}) {WITNESS_ITEMS}))")
    return [c.at(source, index) for index in range(WITNESS_ITEMS)]


def encode_fold(encoder: Encoder, over: c.Over) -> Value:
    source, symbols = encoder.term(over.source), encoder.symbols
    if isinstance(over.source, c.Items):
        exact = _unrolled(encoder, over, [("true", member) for member in over.source.items])
        return symbols.value(f"(ite {source.among('list')} {exact.kind} unsure)", exact.number)
    key, size, kinds = encoder.key(over), f"(size {source})", _KINDS[over.fold]
    value = Value(symbols.free(key, "Kind"), symbols.free(key, "Real") if "number" in kinds else "0.0")
    encoder.require(value.among("unsure", *kinds))
    encoder.require(f"(or {source.among('list', 'record')} {value.among('unsure')})")
    encoder.require(f"(>= {size} 0)")
    members = [(f"(> {size} {index})", member) for index, member in enumerate(first_members(encoder, over.source))]
    short = f"(and {source.among('list')} (<= {size} {WITNESS_ITEMS}))"
    encoder.require(f"(=> {short} {value.equals(_unrolled(encoder, over, members))})")
    symbols.needs.append(f"(not {source.among('record')})")
    return value


def _unrolled(encoder: Encoder, over: c.Over, members: list[tuple[str, c.Expr]]) -> Value:
    """The fold over some members, each given with the term that says whether it is there."""
    term, symbols, keep = encoder.term, encoder.symbols, over.keep or c.TRUE
    rows = [(there, bind(keep, over.var, member), bind(over.element, over.var, member)) for there, member in members]
    if over.fold in (c.Fold.ANY, c.Fold.ALL):
        # `all` is false just where `any` of the opposite is true.
        hits = [(there, term(c.And((k, e if over.fold == c.Fold.ANY else c.Not(e))))) for there, k, e in rows]
        some = disjoin(f"(and {there} {hit.among('yes')})" for there, hit in hits)
        none = conjoin(f"(=> {there} {hit.among('no')})" for there, hit in hits)
        return symbols.verdict(some, none) if over.fold == c.Fold.ANY else symbols.verdict(none, some)
    terms = [(f"(and {there} (not {term(k).among('no')}))", term(k), term(e)) for there, k, e in rows]

    def all_are(kind: str) -> str:
        return conjoin(f"(=> {counts} (and {k.among('yes')} {e.among(kind)}))" for counts, k, e in terms)

    match over.fold:
        case c.Fold.SUM:
            total = " ".join(f"(ite {counts} {e.number} 0.0)" for counts, _, e in terms)
            return symbols.number(all_are("number"), f"(+ 0.0 0.0 {total})")
        case c.Fold.MIN | c.Fold.MAX:
            beats, best, found = "<" if over.fold == c.Fold.MIN else ">", "0.0", "false"
            for counts, _, e in terms:
                wins = f"(and {counts} (or (not {found}) ({beats} {e.number} {best})))"
                best = symbols.define("Real", f"(ite {wins} {e.number} {best})")
                found = symbols.define("Bool", f"(or {found} {counts})")
            cases = [(f"(and {found} {all_are(kind)})", Value(kind, best)) for kind in ("number", "text")]
            return symbols.first_of(cases, Value("unsure"))
    assert_never(over.fold)
