"""Reading what a clause demands be run, and when. With no moment, it only tells how to run something."""

import re

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.kinds import FAMILIES
from anneal.features.coding.chat.reading.bans import REST
from anneal.features.coding.chat.reading.markup import SPAN, fits, has, without
from anneal.features.coding.chat.reading.provisos import FINISH, UNSEEN, Provisos, peeled

_ENSURE = r"(?:make sure|ensure|verify|check|confirm)(?: that)?"
_PASS = r"(?:all |both |still )?(?:pass(?:es)?|succeeds?|(?:is|are|be|stays?|remains?) (?:green|clean|passing))"
_CLEANLY = r"(?: (?:with(?:out| no| zero)) (?:any )?(?:errors|warnings|failures|issues)(?: or warnings)?| clean)?"
_CODE = r"(?: (?:all |the |your )*(?:code|changes|files))?"
_PURPOSE = (
    r",? (?:to (?:check|verify|ensure|catch|make sure|confirm|validate|format|fix|auto-?fix|lint|keep"
    r"|regenerate|update|avoid"
    r"|apply|sync|rebuild)|and (?:fix|resolve|address|make sure|ensure|confirm|verify|commit the))\b"
    r"(?:(?! (?:before|after|if|when|whenever|unless|only|except|for)\b).)*"
)
_TOOL_SHELLS = r"^(?:mise (?:exec|x) --|nix develop (?:-c|--command)|direnv exec \.|devbox run --) "
CHECKING = r"test|lint|fmt|format|check|clippy|vet|tsc|mypy|pyright|ruff|prettier|pre-commit|verify"


def demanded(clause: str, given: Provisos, *, is_firm: bool) -> list[ChatCheck]:
    """`is_firm` says that the clause began with "always" or "must"."""
    if checks := _whole(clause, given, is_firm):
        return checks
    # "Run X before committing and paste its output": what follows is another duty.
    for cut in reversed(list(re.finditer(r",? and |, ", clause))):
        rest = clause[cut.end() :]
        if (
            not has(f"{subjects.NARROWING}|or", rest)
            and "`" not in rest
            and (checks := _whole(clause[: cut.start()], given, False))
        ):
            return [*checks, REST]
    return []


def _whole(clause: str, given: Provisos, is_firm: bool) -> list[ChatCheck]:
    if not fits(rf"{_ENSURE} .*", clause):
        clause = re.sub(_PURPOSE, "", clause, flags=re.IGNORECASE)
    while True:
        if checks := _demanded(clause, given, is_firm):
            return checks
        if shorter := peeled(clause, given):
            clause, given = shorter
        elif (given.moments or given.after) and fits(
            r".* (?:first|(?:in|from|at) the (?:repo\w* |project |workspace )?root)", clause
        ):
            clause = without(r" (?:first|(?:in|from|at) the (?:\w+ )?root)$", clause)
        else:
            return []


def _demanded(clause: str, given: Provisos, is_firm: bool) -> list[ChatCheck]:
    if given.consent or given.outside or any(given.places):
        return []
    is_timed = bool(given.moments or given.after)
    if found := fits(
        rf"({_ENSURE} )?(.+?) (must |should |has to |have to |needs? to )?(?:always )?{_PASS}{_CLEANLY}", clause
    ):
        is_demanded = found[1] or found[3] or is_timed
        return _checks(found[2], given, must_pass=True) if is_demanded else []
    if fits(r"re-?run|run|execute|use", clause):  # "Before committing, run:" names nothing
        return []
    listed = without(r"^(?:re-?run|run|execute|use) ", clause)
    listed = re.sub(r"(?i)\bbuild the project\b", "the build", listed)
    if is_timed and (
        tool := fits(
            rf"(?:format|lint|test|type-?check|verify|validate|check|build){_CODE} (?:with|using|via|by running) (.+)",
            listed,
        )
    ):
        listed = tool[1]
    if is_timed:
        return _checks(listed, given, is_run=listed != clause)
    checks = _checks(listed, given, is_run=True) if is_firm and fits("run .*", clause) else []
    return checks if all(re.search(CHECKING, check.subject) for check in checks) and REST not in checks else []


def _checks(listed: str, given: Provisos, *, must_pass: bool = False, is_run: bool = False) -> list[ChatCheck]:
    if has("or|either", listed):
        return []
    checks = []
    # "the linter like `make lint`" is how a command in brackets arrives.
    listed = (
        re.sub(rf"(?i)(?:[\w-]+ ){{1,4}}(?:namely|with|using|via) (?={SPAN})", "", listed)
        if not has("like", listed)
        else listed
    )
    members = subjects.members(without(r" like .*", listed).replace(" + ", ", "))
    for at, member in enumerate(members):
        member = without(r"^(?:run|then run) ", member)
        bare = without(r" (?:hooks|checks|script)$", member)
        # To demand a word of prose as a command would stop all work: "run quick, cheap checks".
        may_be_unknown = is_run and bare == member and not subjects.is_adjective(member, members[at + 1 :])
        name = subjects.family(subjects.script(member) or without(f"{_CODE}$", member)) or subjects.command(
            bare, is_run=may_be_unknown or "`" in member
        )
        if not name and has(subjects.NARROWING, member):
            return []
        checks += timed(name, given, must_pass=must_pass) if name else [REST]
    return checks if any(check != REST for check in checks) else []


def timed(line: str, given: Provisos, *, must_pass: bool = False) -> list[ChatCheck]:
    """Each command of `a && b` is demanded. What only sets up its tools is not, unless ANNEAL is to run it."""
    if must_pass and "&&" not in line and not (set(given.moments) - {FINISH} or given.after):
        return _timed(line, given, True)
    commands = [without(_TOOL_SHELLS, command) for command in line.split(" && ") if not command.startswith("cd ")]
    return [check for command in commands for check in _timed(command, given, False)]


def _timed(command: str, given: Provisos, must_pass: bool) -> list[ChatCheck]:
    if re.search(r"(?:^| )(?:dev|serve|start)\b|watch\b|^git (?:commit|push)|^source |\|", command):
        return [REST]  # It never ends, or its end says nothing.
    if must_pass and fits(r"git (?:status|log|show)\b.*|git diff(?!.* --(?:check|exit-code|quiet)).*", command):
        return [REST]  # It succeeds whatever it shows.
    if fits(rf"git add\b.*|(?:pre-commit|prek|lefthook|husky) install.*|{subjects.MANAGERS}", command):
        return [REST]  # It is no check of the work.
    if given.after and set(given.moments) - {FINISH}:
        return [REST]
    if given.after:
        return [ChatCheck("run_after", command, ", ".join(given.after))]
    checks = [REST] * (UNSEEN in given.moments)
    if commands := [moment for moment in given.moments if moment not in (FINISH, UNSEEN)]:
        checks.append(ChatCheck("run_before", command, ", ".join(commands)))
    if FINISH in given.moments or not given.moments:
        checks.append(ChatCheck("passes" if must_pass and command not in FAMILIES else "run_first", command))
    return checks
