"""The work of a session that no finish has checked yet, checkout by checkout, as its log tells it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from anneal.conditions.values import MASKED
from anneal.features.coding.bases import MOVES_HEAD, base_past_others
from anneal.features.coding.git_queries import commit_of
from anneal.features.coding.project import Project


@dataclass
class OpenWork:
    root: Path
    since: float
    base: str | None = None
    carried: list[str] = field(default_factory=list)
    """The paths that were changed before `since`, in a turn that did not reach its finish."""
    edited: set[str] = field(default_factory=set)
    """The paths that the agent's editing tools were given."""
    commands: list[tuple[float, str]] = field(default_factory=list)
    agents: set[str | None] = field(default_factory=set)
    """The sub-agents that have worked here, and None for the main agent."""
    all_commands: list[tuple[float, str]] = field(default_factory=list)
    """With those of the session's earlier work: a user may ask for the commit a turn after the tests were run."""
    looks: list[dict[str, Any]] = field(default_factory=list)
    """The arguments of all the session's successful `Read`, `Write` and `Bash` calls."""
    may_have_moved: bool = False
    """Whether a command may have brought in the commits of others."""

    def project(self) -> Project:
        if self.base is None and self.since:  # a worktree that was entered during the turn
            self.base = commit_of(self.root, f"HEAD@{{{int(self.since) - 1}}}")
        if self.may_have_moved and self.base and not self.carried:  # carried work has older commits of its own
            self.base, self.may_have_moved = base_past_others(self.root, self.base, self.since), False
        earlier, carried = self.all_commands[: len(self.all_commands) - len(self.commands)], frozenset(self.carried)
        return Project(
            self.root, self.base, self.since, self.commands, carried=carried, earlier_commands=earlier, looks=self.looks
        )

    def to_carry(self, idle_since: float | None) -> dict[str, Any]:
        """For the next turn. What has changed while the agent was idle is the user's own doing."""
        project = self.project()
        kept = {*self.carried, *self.edited}
        paths = project.changed_until(idle_since, kept)
        return {"base": self.base, "paths": paths}


class UncheckedWork:
    def __init__(self, steps: Iterable[dict[str, Any]], project: Path, word_for: Callable[[str], str]) -> None:
        """`word_for` gives what is to stand in a command for the token of a secret."""
        self._word_for = word_for
        self.open: dict[str, OpenWork] = {}
        self._began = 0.0
        self._moved: set[str] = set()
        self._checked: dict[str, tuple[float, str | None]] = {}
        self._successes: dict[str, list[tuple[float, str]]] = {}
        self._looks: list[dict[str, Any]] = []
        self._runs_in: dict[str | None, list[str]] = {}
        for step in steps:
            self._follow(step, step.get("root") or str(project))

    def at(self, root: str | Path) -> OpenWork:
        """The work in a checkout. If there is none yet, it begins at the turn's start, or at the last finish since."""
        if str(root) not in self.open:
            since, base = self._checked.get(str(root), (self._began, None))
            self.open[str(root)] = OpenWork(Path(root), since, base, may_have_moved=str(root) in self._moved)
        self.open[str(root)].all_commands = self._successes.setdefault(str(root), [])
        self.open[str(root)].looks = self._looks
        return self.open[str(root)]

    def _follow(self, step: dict[str, Any], root: str) -> None:
        match step["kind"]:
            case "prompt" if not (step.get("notice") and self._began):
                earlier, self._began, self._checked = self.open, step["time"], {}
                self.open = {root: OpenWork(Path(root), self._began, step.get("base"))}
                for place, left in step.get("carried", {}).items():
                    work = self.open[place] = OpenWork(Path(place), self._began, left["base"], left["paths"])
                    if place in earlier:
                        work.commands, work.agents = earlier[place].commands, earlier[place].agents
                self.open[root].agents.add(None)
            case "judged" | "call" | "failed" | "started":
                for place in step.get("roots", [root]):
                    self.at(place).agents.add(step.get("agent"))
                    if step["kind"] != "judged" and MOVES_HEAD.search(str(step["args"].get("command", ""))):
                        self._moved.add(place)
                        self.at(place).may_have_moved = True
                if step["kind"] == "call" and step["tool"] in ("Read", "Write", "Bash"):
                    self._looks.append(step["args"])
                if step["kind"] == "call" and step["tool"] == "Bash" and step.get("exit", 0) == 0:
                    line = str(step["args"].get("command", "") if step.get("proved") is None else step["proved"])
                    success = step.get("began", step["time"]), MASKED.sub(lambda token: self._word_for(token[0]), line)
                    for place in self._runs_in.get(step.get("id"), step.get("runs_in", [root])):
                        self.at(place).commands.append(success)
                        self.at(place).all_commands.append(success)
                elif step["kind"] == "judged" and step.get("id") and "runs_in" in step:
                    self._runs_in[step["id"]] = step["runs_in"]  # after the call, its `cd` has moved the event's folder
                elif step["kind"] == "call" and step.get("edits"):
                    self.at(root).edited.add(step["edits"])
            case "finish" if self._began:
                for place in step.get("checked", ()):
                    self._checked[place] = step.get("began", step["time"]), self.at(place).base
                    del self.open[place]
            case "end":
                self.open = {}
