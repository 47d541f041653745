"""A command's words as the program reads them: subcommands, options in their long spelling, and operands."""

from collections.abc import Iterator
from functools import lru_cache

from anneal.features.coding.shell import spellings
from anneal.features.coding.shell.wrappers import program, unversioned

_Table = dict[str, tuple[str, str]]


class Invocation:
    def __init__(self, words: tuple[str, ...]) -> None:
        name = unversioned(program(words[0]))
        self.name = spellings.ALIASES.get(name, name)
        """The program with those of its subcommands whose options are known, such as `git commit`."""
        self.program, *self.operands = self.name.split(" ")
        """The operands include the subcommands."""
        self.options: dict[str, list[str]] = {}
        """Each with its values."""
        self.leading = 1
        """How many operands may be the first: any before it may be the value of an unknown option."""
        self.paths_from: int | None = None
        """The place among the operands of the first after `--`."""
        self.says_run = False
        """Whether a `run` that the tool does not need was left out of the operands."""
        self._table = _table(self.program) | _table(self.name)
        self._read(iter(_dashed(words) if self.program == "tar" else words[1:]))
        if self.program in spellings.MANY_TARGETS:
            self.leading = len(self.operands)
        if self.program == "git":
            self._git()

    @property
    def arguments(self) -> list[str]:
        """The operands after `name`."""
        return self.operands[self.name.count(" ") :]

    def has(self, *options: str) -> bool:
        return any(option in self.options for option in options)

    def values(self, *options: str) -> list[str]:
        return [value for option in options for value in self.options.get(option, ())]

    def _read(self, words: Iterator[str]) -> None:
        settled, may_be_value = bool(self.operands), False
        for word in words:
            if word == "--" and self.paths_from is None:
                self.paths_from, may_be_value = len(self.operands), False
                # What follows is handed to a script, to which it is options again.
                self.paths_from = None if self.program in ("npm", "pnpm", "yarn", "cargo") else self.paths_from
            elif word.startswith("-") and len(word) > 1 and self.paths_from is None:
                may_be_value = self._option(word, words)
            elif not (word.startswith("+") and self.program == "cargo" and not self.operands):  # a toolchain
                self._operand(word)
                if not settled:
                    self.leading = len(self.operands)
                settled, may_be_value = settled or not may_be_value, False

    def _operand(self, word: str) -> None:
        if self.program in spellings.OPTIONAL_RUN and self.operands == ["run"]:
            self.operands.clear()
            self.says_run = True
        self.operands.append(word)
        if len(self.operands) <= 3:
            path = " ".join([self.program, *self.operands])
            if path in spellings.ALIASES and " " not in word:
                self.operands = (path := spellings.ALIASES[path]).split(" ")[1:]
            if path in spellings.OPTIONS and " " not in word:
                # git's own options end at its subcommand.
                self.name, self._table = path, ({} if self.program == "git" else self._table) | _table(path)

    def _option(self, word: str, words: Iterator[str]) -> bool:
        """Note it, and say whether the next word may be its value."""
        if word[1] == "-" or self.program in spellings.ONE_DASH:
            spelling, equals, value = word.partition("=")
            if self.program in ("go", "terraform", "tofu"):
                spelling = f"-{spelling.lstrip('-')}"
            name, takes = self._table.get(spelling) or self._completed(spelling)
            self._note(name, value if equals else next(words, None) if takes == "=" else None)
            return not equals and name not in self._table
        for at, letter in enumerate(word[1:], 2):
            name, takes = self._table.get(f"-{letter}", (f"-{letter}", ""))
            if takes or word[at : at + 1] == "=":
                self._note(name, word[at:].removeprefix("=") or (next(words, None) if takes == "=" else None))
                return False
            for each in spellings.SHORTHANDS.get(f"{self.name} {name}", [name]):
                self._note(each, None)
        return name not in self._table

    def _completed(self, spelling: str) -> tuple[str, str]:
        if self.program in spellings.ABBREVIATING:
            found = {meaning for known, meaning in self._table.items() if known.startswith(spelling)}
            if len(found) == 1:
                return found.pop()
        return spelling, ""

    def _note(self, name: str, value: str | None) -> None:
        self.options.setdefault(name, []).extend([] if value is None else [value])

    def _git(self) -> None:
        """What git also takes in other forms than an option."""
        settings = [value.lower() for value in self.values("-c")]
        if any(setting.startswith("core.hookspath=") for setting in settings) and "--no-verify" in self._table:
            self._note("--no-verify", None)
        if "commit.gpgsign=false" in settings:
            self._note("--no-gpg-sign", None)
        if self.name == "git tag" and self.has("--list"):
            del self.operands[1:]  # they name no tag to make
        if self.name == "git config" and self.arguments[:1] == ["get"]:
            del self.operands[1]
            self._note("--get", None)
        if self.name == "git push":
            for mark, option in (("+", "--force"), (":", "--delete")):
                if any(word.startswith(mark) and word != mark for word in self.arguments):
                    self._note(option, None)


@lru_cache(maxsize=4096)
def invocation(words: tuple[str, ...]) -> Invocation:
    return Invocation(words)


@lru_cache(maxsize=256)
def _table(name: str) -> _Table:
    """For each spelling, the option's first, and whether it takes a value."""
    table: _Table = {}
    for entry in spellings.OPTIONS.get(name, "").split():
        names = entry.rstrip("=?").split("|")
        table |= dict.fromkeys(names, (names[0], entry[-1] if entry[-1] in "=?" else ""))
    return table


def _dashed(words: tuple[str, ...]) -> list[str]:
    """The arguments of `tar`, whose first needs no dash."""
    return [f"-{word}" if not at and word.isalpha() else word for at, word in enumerate(words[1:])]
