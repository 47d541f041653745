"""A second reading, by key words, of rules on how the work is done. It adds to what the forms have found."""

from collections.abc import Sequence
from functools import reduce

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.reading import clauses, history, moods, routines
from anneal.features.coding.chat.reading.bans import REST
from anneal.features.coding.chat.reading.markup import fits, has, unmasked
from anneal.features.coding.chat.reading.standing import Standing, within

_RUNS = {"run_first", "run_before", "run_after", "passes"}


def completed(found: list[ChatCheck], text: str, under: Sequence[str]) -> list[ChatCheck]:
    """`text` and `under` are without their Markdown."""
    line = under[-1] if under else ""
    standing = reduce(within, under, Standing())
    is_led = standing.lead.startswith(("never", "ask")) and not moods.mood_of(moods.trimmed(text))[0]
    if is_led or text.startswith("✗"):
        return found
    kinds = {check.kind for check in found}
    more = [] if kinds & _RUNS else _routines(text.lstrip("✓ "), under)
    if not standing.is_conditional and not (line.endswith(":") and has("for|bad|wrong", line)):
        stated = history.kept(text, " ".join(each for each in under[-2:] if len(each) < 60))
        # A shape with more to it takes the place of plain Conventional Commits.
        if any(check.subject.startswith("^") for check in stated):
            found = [check for check in found if check.kind != "message_like"]
        stated = [c for c in stated if c not in found and (c.kind not in kinds or c.bad or c.kind == "message_without")]
        more += (
            [*stated, *[REST] * (len(clauses.clauses(text.partition(": ")[2] or text)) > 1 or has("and", text))]
            if stated
            else []
        )
    if not (standing.is_conditional or standing.is_about_a_part or kinds - {"hint"}):
        more += _manager(text)
    is_read = any(check.kind != "hint" for check in found)
    return [*found, *more] if is_read or not more else more


def _manager(text: str) -> list[ChatCheck]:
    """Where it is only stated which one the project has. One with a rival beside it says nothing."""
    words = unmasked(text).replace("`", "")
    named = fits(
        r"(?:package manager(?::| is| —)|(?:this|the) (?:project|repo\w*|monorepo) uses"
        r"|use(?= .*\bpackage management))"
        r" (npm|pnpm|yarn|bun|uv|poetry|pdm)((?:[@ ]v?\d[\d.x+]*)?(?:[.,]| \(| —| for | as | workspaces).*|)",
        words,
    )
    if not named or has(f"{subjects.MANAGERS}|or|in|frontend|backend|runtime|scripts only|tests", named[2]):
        return []
    is_for_packages = not has("for|as", named[2]) or has("packages?|dependenc\\w+", named[2])
    return [ChatCheck("only_manager", named[1].lower())] if is_for_packages and not clauses.is_exception(words) else []


def _routines(text: str, under: Sequence[str]) -> list[ChatCheck]:
    if len(under) > 1 and fits(r"(?:always )?run(?: (?:all|of|these|the|following|commands|checks))*:", under[-1]):
        under = under[:-1]
    line = under[-1] if under else ""
    outer, standing = (reduce(within, lines, Standing()) for lines in (under[:-1], under))
    joined, above = routines.joined(text, line), routines.led_by(line)
    if standing.provisos.moments or standing.provisos.after:
        above = standing.provisos
    # A line that gives the occasion is no condition besides.
    if joined or above or fits(r"before (?:you )?(?:start|begin|cod|mak|edit|writ|chang)\w*.*", line):
        scene = outer
    else:
        scene = standing
    if scene.is_conditional:
        return []
    checks = routines.to_run(joined or text, above)
    if scene is standing or not standing.is_conditional or not routines.to_read(text, ""):
        checks = checks or routines.to_read(text, line)
    is_too_wide = any(c.kind in ("run_first", "run_before") or (c.kind == "read_first" and not c.other) for c in checks)
    return [] if is_too_wide and scene.is_about_a_task else checks
