"""The functions of the language, one record each.

The parser, the evaluator, the compiled matcher, the type check, the solver, plain English and the fuzzers all read
this table, so a new function needs only a new record.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from anneal.conditions import values as v
from anneal.conditions.facts import Facts
from anneal.errors import InputError

Types = frozenset[str]
"""JSON Schema type names. The empty set takes anything, a missing value included."""

ANY: Types = frozenset()
TEXT, NUMBER, LIST, OBJECT = (frozenset([name]) for name in ("string", "number", "array", "object"))


@dataclass(frozen=True, slots=True, kw_only=True)
class Theory:
    """What the solver knows of a function, as SMT-LIB over the operands `{0}`, `{1}` (see `govern.solver.symbols`)."""

    value: str | None = None
    """The answer. None leaves it open, except that equal operands get equal answers."""
    defined: str | None = "true"
    """Where operands of the right types have an answer. None leaves that open too."""
    axiom: str = "true"
    """What always holds. Like `preferred`, it may name the `{answer}`."""
    preferred: str = "true"
    """What makes a witness easier to read. No proof rests on it."""
    measure: str | None = None
    """The property of texts that the terms above use, so that the solver is told it for every text it knows."""
    tabulated: bool = False
    """The answer is computed beforehand for every text that the solver knows, as the first operand."""
    affix: bool = False
    """It tests one end of a text, so two written-out parts either imply or exclude each other."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Function:
    takes: tuple[Types, ...]
    gives: str
    compute: Callable[..., Any]
    """Gives UNKNOWN for operands of other types."""
    wording: str
    """A noun phrase, or for a test a clause, with `{}` for each operand."""
    denial: str = ""
    """The opposite clause, for a test."""
    theory: Theory = Theory()
    since: int = 1
    """The first bundle format that has it."""
    needs_facts: bool = False
    """`compute` takes the facts before the operands."""
    live_only: bool = False
    """Only a running agent can answer it, so the checks cannot confirm a guess about it."""
    check_constant: Callable[[Any], None] | None = None
    """Refuses a written-out last operand that is malformed. With one that passes, the function is always defined."""


def _is_a(facts: Facts, member: object, group: object) -> v.Truth:
    if not (v.is_text(member) and v.is_text(group)):
        return v.UNKNOWN
    return member == group or member in facts.classes.get(group, ())


def _similar(facts: Facts, text: object, other: object) -> v.Truth:
    return facts.similar(text, other) if facts.similar and v.is_text(text) and v.is_text(other) else v.UNKNOWN


def _check_pattern(pattern: object) -> None:
    if not isinstance(pattern, str):
        raise InputError(f"the pattern {pattern!r} must be in quotes")
    try:
        v.compile_pattern(pattern)
    except ValueError as error:
        raise InputError(f"bad pattern {pattern!r}: {error}", hint="patterns use RE2 syntax") from None


FUNCTIONS = {
    "has": Function(
        takes=(ANY,),
        gives="boolean",
        compute=v.has,
        wording="{} is present",
        denial="{} is missing",
        theory=Theory(value="(not (or (= {0.kind} missing) (= {0.kind} null)))", defined="(distinct {0.kind} unsure)"),
    ),
    "len": Function(
        takes=(TEXT | LIST | OBJECT,),
        gives="integer",
        compute=v.length,
        wording="the length of {}",
        theory=Theory(
            value="(to_real (size {0}))",
            axiom="(and (>= (size {0}) 0) (=> (= {0.kind} text) (= (= (size {0}) 0) (= {0.number} 0.0))))",
            preferred="(or (= {0.kind} list) (= {0.kind} text))",
            measure="size",
        ),
    ),
    "abs": Function(
        takes=(NUMBER,),
        gives="number",
        compute=v.absolute,
        wording="the size of {}",
        theory=Theory(value="(abs {0.number})"),
    ),
    "values": Function(takes=(OBJECT,), gives="array", compute=v.values_of, wording="the values of {}"),
    "zip": Function(
        takes=(LIST, LIST),
        gives="array",
        compute=v.pairs,
        wording="{} and {}",
        theory=Theory(
            axiom="(= (size list {answer}) (ite (< (size {0}) (size {1})) (size {0}) (size {1})))",
            preferred="(and (= {0.kind} list) (= {1.kind} list))",
        ),
        since=2,
    ),
    "lower": Function(
        takes=(TEXT,),
        gives="string",
        compute=v.lowered,
        wording="{} in lower case",
        theory=Theory(preferred="(= {answer} {0.number})", tabulated=True),
        since=2,
    ),
    "startswith": Function(
        takes=(TEXT, TEXT),
        gives="boolean",
        compute=v.starts_with,
        wording="{} starts with {}",
        denial="{} does not start with {}",
        theory=Theory(tabulated=True, affix=True),
        since=2,
    ),
    "endswith": Function(
        takes=(TEXT, TEXT),
        gives="boolean",
        compute=v.ends_with,
        wording="{} ends with {}",
        denial="{} does not end with {}",
        theory=Theory(tabulated=True, affix=True),
        since=2,
    ),
    "matches": Function(
        takes=(TEXT, TEXT),
        gives="boolean",
        compute=v.matches,
        wording="{} matches the pattern {}",
        denial="{} does not match the pattern {}",
        theory=Theory(defined=None),
        check_constant=_check_pattern,
    ),
    "days_between": Function(
        takes=(TEXT, TEXT),
        gives="number",
        compute=v.days_between,
        wording="the number of days from {} to {}",
        theory=Theory(
            value="(- (day {1.number}) (day {0.number}))",
            defined="(and (dated {0.number}) (dated {1.number}))",
            preferred="(and (plain_day {0.number}) (plain_day {1.number}))",
            measure="day",
        ),
    ),
    "is_a": Function(
        takes=(TEXT, TEXT),
        gives="boolean",
        compute=_is_a,
        wording="{} is a kind of {}",
        denial="{} is not a kind of {}",
        theory=Theory(value="(within {0.number} {1.number})", measure="within"),
        needs_facts=True,
    ),
    "similar": Function(
        takes=(TEXT, TEXT),
        gives="boolean",
        compute=_similar,
        wording="{} is similar to {}",
        denial="{} is not similar to {}",
        theory=Theory(defined=None),
        needs_facts=True,
        live_only=True,
    ),
}

_ON_COMMANDS = "runs runs_a runs_outside writes glob pushes_to force_pushes_to commits_on stages adds_package"
_FEATURES = dict.fromkeys(_ON_COMMANDS.split(), "anneal.features.coding.functions")
"""Functions whose record is in the `FUNCTIONS` of a feature, which is loaded when a condition first uses one."""
_FEATURES |= {
    name: f"anneal.features.coding.checking.{module}"
    for module, names in {
        "languages": "among",
        "additions": "adds_code adds_match adds_comment adds_import adds_construct adds_wide_line",
        "usage": "runs_without runs_ahead runs_rival reads edits_by_hand",
        "messages": "message_has message_breaks message_exceeds misnames_branch",
    }.items()
    for name in names.split()
}

NAMES = (*FUNCTIONS, *_FEATURES)


def function_named(name: str) -> Function:
    found: Function = FUNCTIONS.get(name) or import_module(_FEATURES[name]).FUNCTIONS[name]
    return found
