"""Reading the command or the files that a phrase names. In doubt there is none: a hint is better than a wrong check."""

import re
from collections.abc import Callable

from anneal.features.coding.chat.checks import THE_TESTS

_PROGRAMS = re.compile(
    r"(?:pip|python)[\d.]*|pipx|uvx?|poetry|pipenv|pdm|conda|mamba|npm|npx|yarn|pnpm|bun|deno|node|git|gh|make|cmake"
    r"|cargo|go|mvn|gradlew?|dotnet|docker|docker-compose|podman|kubectl|helm|terraform|aws|gcloud|sudo|rm|mv|cp|chmod"
    r"|chown|curl|wget|ssh|scp|rsync|grep|rg|ripgrep|find|fd|sed|awk|cat|kill|pkill|killall|apt|apt-get|brew|yum|pytest"
    r"|unittest|tox|nox|ruff|black|flake8|isort|mypy|pyright|pylint|eslint|prettier|biome|tsc|jest|vitest|bundle|rake"
    r"|psql|mysql|alembic|pre-commit|gofmt|bash|sh|vim|\./\S+|\S+\.sh"
)
# A word of prose after a program's name narrows the rule ("git push on Fridays") in a way that no form can check.
_PROSE = re.compile(
    r"(?i)a|an|the|my|our|your|any|it|this|that|these|those|them|on|in|at|to|for|from|with|without|if|when|while|unless"
    r"|until|before|after|except|during|inside|outside|against|as|by|of|and|or|but|not|is|are|so|too|more|twice|you|i"
    r"|linters?|formatters?|checks|servers?|stuff|things|ahead|wild"
    r"|anything|everything|something|only|code|files?|tests|scripts?|commands?|\w+ly(?<!apply)|\w+ing(?<!ping)"
)
_QUOTED = re.compile(r"`([^`]+)`|\"([^\"]+)\"|'([^']+)'|“([^”]+)”|「([^」]+)」")
_JOINTS = re.compile(rf"{_QUOTED.pattern}|(?P<joint>,? (?:or|and|nor) |, |\s*(?:、|或者|或|和|以及)\s*)")
_ALIASES = {
    r"(?:all )?(?:the |your |our )?(?:full |whole |unit )?(?:tests|test suite)": THE_TESTS,
    r"(?:所有|全部)?的?(?:单元)?测试": THE_TESTS,
    r"(?:git )?force[- ]push(?:es|ing)?|强推|强制推送": "git push --force",
    "ripgrep": "rg",
}
_FILE_KINDS = {"log": "*.log", "日志": "*.log", "temp": "*.tmp", "temporary": "*.tmp", "临时": "*.tmp"}
_FILE_KINDS |= {"backup": "*.bak", "备份": "*.bak", "markdown": "*.md", "python": "*.py"}
_FILE_KINDS |= {ending: f"*.{ending}" for ending in ("tmp", "bak", "pyc", "csv", "json", "orig", "swp", "yaml")}
_DOTFILES = re.compile(r"\.(?:env.*|git.*|DS_Store|.*rc|coverage|venv|idea|vscode|.*_cache|claude|editorconfig)")
_BARE_NAMES = re.compile(r"[A-Z]\w*file|LICENSE|__pycache__|node_modules|migrations|vendor|dist")


def unquoted(phrase: str) -> str | None:
    found = _QUOTED.fullmatch(phrase.strip())
    return next(filter(None, found.groups())).strip() if found else None


def each(phrase: str, read: Callable[[str], str | None]) -> list[str]:
    """What `read` makes of every member of a list such as "npm or yarn"; nothing if it fails at one."""
    cuts = [0, *(at for found in _JOINTS.finditer(phrase) if found["joint"] for at in found.span()), len(phrase)]
    members = [read(phrase[start:end].strip()) for start, end in zip(cuts[::2], cuts[1::2], strict=True)]
    return [] if None in members else [member for member in members if member]


def command(phrase: str, *, is_run: bool = False) -> str | None:
    """`is_run` says that the verb was "run", so that a program need not be a known one."""
    phrase = re.sub(r"(?i)^(?:the (?!test)|plain |bare |raw |a )|(?: commands?|\s*命令)$", "", phrase.strip())
    for spelling, meant in _ALIASES.items():
        if re.fullmatch(spelling, phrase, re.IGNORECASE):
            return meant
    quoted = unquoted(phrase)
    if not (words := (quoted or phrase).split()):
        return None
    if not quoted and (len(words) > 6 or not phrase.isascii() or "," in phrase or any(map(_PROSE.fullmatch, words))):
        return None
    if _PROGRAMS.fullmatch(words[0]) or (is_run and quoted):
        return quoted or phrase
    if _PROGRAMS.fullmatch(words[0].lower()):
        return " ".join([words[0].lower(), *words[1:]])
    is_name = not _BARE_NAMES.fullmatch(phrase) and re.fullmatch(r"[a-z][\w-]+", phrase)
    return phrase if is_run and (is_name or any(word.startswith("-") for word in words[1:])) else None


def path(phrase: str) -> str | None:
    """The glob for the files that the phrase names."""
    phrase = re.sub(
        r"(?i)^(?:(?:any|all|of|the|your|our|my|those|stray|leftover|anything|everything|files?|in|under|inside) "
        r"|(?:所有|任何|全部)的?\s*)+",
        "",
        phrase.strip(),
    )
    if like := re.fullmatch(r"(?:like|matching|named|called|ending (?:in|with)) (.+)", phrase):
        phrase = f"{like[1]} files"
    noun = (
        r"(?P<folder> (?:folders?|director(?:y|ies)|dirs?)|\s*(?:目录|文件夹)(?:[下里中]面?的?(?:任何)?(?:文件"
        r"|内容|东西)?)?)"
    )
    found = re.fullmatch(
        rf"(?P<name>.*?)(?:{noun}|(?P<files> files|\s*文件)| file|\s*[下里]面?的(?:文件|东西))?", phrase
    )
    assert found
    quoted = unquoted(found["name"])
    name = quoted or found["name"]
    if found["files"] and name.lower() in _FILE_KINDS:
        return _FILE_KINDS[name.lower()]
    if not name or not (quoted or re.fullmatch(r"[\w.*?/~@\[\]-]+", name, re.ASCII)) or _PROSE.fullmatch(name):
        return None
    if found["folder"]:
        return f"{name.rstrip('/')}/"
    if re.fullmatch(r"\.\w+", name) and not _DOTFILES.fullmatch(name):
        return f"*{name}"
    return name if re.search(r"[./*]", name) or _BARE_NAMES.fullmatch(name) else None
