"""The released rules that apply in a project: its own, and the user's personal ones."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from anneal.errors import AnnealError
from anneal.features.coding.sessions import personal_workspace
from anneal.model.bundle import read_bundle
from anneal.model.english import sentence
from anneal.model.rule import WHY, Rule
from anneal.runtime.bundles.feeds import FileFeed
from anneal.runtime.bundles.paths import default_pointer
from anneal.runtime.files import read_text
from anneal.runtime.interceptor import Interceptor
from anneal.runtime.run import Run


class StartedRuns(NamedTuple):
    runs: list[Run]
    spools: list[Path | None]
    """Where the workspace of each run collects records."""
    problems: list[str]
    """Whose rules cannot be read, and why."""


def started_runs(workspace: Path, process: str | None, id: str) -> StartedRuns:
    sources, personal = {"The project's": (workspace, process)}, personal_workspace()
    if any(default_pointer(personal).parent.glob("*")) and personal.resolve() != workspace.resolve():
        sources["Your personal"] = (personal, None)
    started = StartedRuns([], [], [])
    for whose, source in sources.items():
        try:
            feed = FileFeed(*source)
            started.runs.append(compiled(read_text(feed.path), str(feed.path)).start(id))
            started.spools.append(feed.spool_folder)
        except Exception as error:  # whatever is wrong with one file, the other's rules hold
            cause = error if isinstance(error, AnnealError) else repr(error)
            started.problems.append(f"{whose} rules are off: {cause}")
    return started


def reminder_of(rule: Rule) -> str:
    """A told rule is recalled without the advice for a breach, such as "Undo your change", since there is none yet."""
    if rule.text.startswith('The user said: "'):
        return rule.text[: rule.text.rindex('"') + 1]
    return sentence(rule) if WHY in rule.text else rule.text


@lru_cache(maxsize=8)
def compiled(bundle: str, place: str) -> Interceptor:
    """Cached by the file's text, so that the resident process can do it ahead of the hooks."""
    return Interceptor(read_bundle(bundle, place))
