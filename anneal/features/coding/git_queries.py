"""What git is asked about a checkout, and how its failure is told from a folder with no history."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from anneal.errors import AnnealError
from anneal.features.coding.folders import top_of
from anneal.features.git import git

EXCLUDED = (".git", ".anneal", ".claude", "node_modules", ".venv", "venv", ".tox", "site-packages")
_DIFF = ("diff", "--relative", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")


def _entries(printed: str | None) -> list[str] | None:
    return None if printed is None else printed.split("\0")[:-1]


def commit_of(root: Path, revision: str = "HEAD") -> str | None:
    found = git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return found.strip() if found else None


class GitFailedError(AnnealError):
    """Git gives no answer in a repository, so what has changed is not known."""


@dataclass
class GitQueries:
    root: Path
    base: str
    _prefetched: dict[tuple[str, ...], SimpleQueue[str | None]] = field(default_factory=dict, init=False)

    def prefetch(self) -> None:
        """Start the usual git queries now, so that they run while the rules are being loaded."""

        def ask(arguments: tuple[str, ...], answer: SimpleQueue[str | None]) -> None:
            printed = None
            try:
                printed = git(self.root, *arguments)
            finally:
                answer.put(printed)

        for arguments in self._queries.values():
            self._prefetched[arguments] = SimpleQueue()
            Thread(target=ask, args=(arguments, self._prefetched[arguments]), daemon=True).start()

    @cached_property
    def _queries(self) -> dict[str, tuple[str, ...]]:
        base, excluded = self.base, [f"--exclude={name}" for name in EXCLUDED]
        return {
            "statuses": (*_DIFF, "-z", "--name-status", base, "--"),
            "new": ("ls-files", "-z", "--others", "--exclude-standard", *excluded),
            "lines": (*_DIFF, "-U0", "--inter-hunk-context=0", "--no-prefix", "--diff-filter=M", base, "--"),
            "untracked": ("ls-files", "-z", "--others", *excluded),
        }

    def answer(self, query: str) -> str | None:
        arguments = self._queries[query]
        printed = self._prefetched.pop(arguments).get() if arguments in self._prefetched else git(self.root, *arguments)
        # Before the first commit there is nothing to compare with, but files can still be listed.
        if printed is None and top_of(self.root) and (arguments[0] == "ls-files" or commit_of(self.root)):
            raise GitFailedError(f"`git {arguments[0]}` fails in {self.root}")
        return printed

    def entries(self, query: str) -> list[str] | None:
        return _entries(self.answer(query))

    def listed(self, command: str, *arguments: str) -> list[str] | None:
        return _entries(git(self.root, command, "-z", *arguments))

    def drop_prefetched(self) -> None:
        self._prefetched.clear()
