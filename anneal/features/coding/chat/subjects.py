"""Reading the command or the files that a phrase names. In doubt there is none: a hint is better than a wrong check."""

import re
from collections.abc import Callable, Sequence

from anneal.features.coding.chat.kinds import THE_TESTS
from anneal.features.coding.chat.reading.markup import SPAN, fits, has, unquoted, without

MANAGERS = "npm|pnpm|yarn|bun|uv|poetry|pdm|pipenv|pip|conda"
PROGRAMS = (
    rf"{MANAGERS}|(?:pip|python)[\d.]*|pipx|uvx|mamba|npx|bunx|pnpx|deno|node|ts-node|tsx|git|gh|make|cmake|just|task"
    r"|cargo|go|mvn|gradlew?|dotnet|docker|docker-compose|podman|kubectl|helm|terraform|aws|gcloud|sudo|rm|mv|cp|chmod"
    r"|chown|curl|wget|ssh|scp|rsync|grep|rg|ripgrep|find|fd|sed|awk|cat|kill|pkill|killall|apt|apt-get|brew|yum|pytest"
    r"|unittest|tox|nox|ruff|black|flake8|isort|mypy|pyright|pylint|eslint|prettier|biome|tsc|jest|vitest|bundle|rake"
    r"|psql|mysql|alembic|pre-commit|prek|gofmt|bash|sh|vim|nano|cd|prisma|drizzle-kit|supabase|vercel|wrangler|turbo"
    r"|nx|flutter|dart|swift|xcodebuild|swiftlint|composer|php|rails|rspec|rubocop|mix|bazel|zig|nix|hatch|pixi|mise"
    r"|golangci-lint|rustfmt|clang-format|virtualenv|systemctl|firebase|playwright|jj|\.?/?(?:bin|scripts)/\S+|\./\S+"
    r"|\S+\.sh"
)
_SUBCOMMANDS = (
    r"install|uninstall|add|remove|update|upgrade|run|exec|test|build|dev|start|serve|publish|deploy|lint|check|fmt"
    r"|format|clippy|vet|ci|sync|lock|init|push|pull|commit|reset|rebase|merge|stash|checkout|restore|clean|revert|tag"
    r"|config|cherry-pick|switch|branch|origin|main|master|apply|destroy|delete|compose|up|down|prune|system|db|migrate"
    r"|pip|pytest|typecheck|pr|create|mod|tidy|generate|audit|fix|analyze|\d+|\S*[-./:*~]\S*"
)
NARROWING = (
    r"on|in|into|at|to|for|from|with|without|within|if|when|whenever|while|where|unless|until|before|after"
    r"|except|during"
    r"|inside|outside|under|over|against|across|via|through|as|by|that|which|but|than|only|together|containing|using"
)
"""After one of these words a phrase goes on to narrow what it named: "git push on Fridays"."""
_PROSE = (
    rf"{NARROWING}|a|an|the|my|our|your|any|it|this|these|those|them|of|and|or|not|is|are|so|too|more|twice|you|i|first"
    r"|once|often|last|fast|linters?|formatters?|checks|servers?|stuff|things|ahead|wild|alone|itself|both|all|sure"
    r"|anything|everything|something|code|files?|tests|scripts?|commands?|\w+ly(?<!apply)|\w+ing(?<!ping)"
)
_ALL = r"(?:(?:all|the|your|our|a|full|whole|entire|unit|relevant|existing|affected|related|project's) )*"
_FAMILIES = {
    rf"{_ALL}(?:tests?|test suites?)|(?:所有|全部)?的?(?:单元)?测试": THE_TESTS,
    rf"{_ALL}(?:lint(?:ers?|ing|s)?)(?: checks?)?": "the linter",
    rf"{_ALL}(?:code )?format(?:ters?|ting)?(?: checks?)?": "the formatter",
    rf"{_ALL}type[- ]?check(?:ers?|ing|s)?": "the type checker",
    rf"{_ALL}build": "the build",
}
_ALIASES = {
    r"(?:git )?force[- ]push(?:es|ing)?|强推|强制推送": "git push --force",
    "ripgrep": "rg",
    "clippy": "cargo clippy",
    r"hard resets?": "git reset --hard",
    r"interactive rebases?": "git rebase -i",
}
_FILE_KINDS = {"log": "*.log", "日志": "*.log", "temp": "*.tmp", "temporary": "*.tmp", "临时": "*.tmp"}
_FILE_KINDS |= {"backup": "*.bak", "备份": "*.bak", "markdown": "*.md", "python": "*.py", "env": ".env"}
_FILE_KINDS |= {ending: f"*.{ending}" for ending in ("tmp", "bak", "pyc", "csv", "json", "orig", "swp", "yaml")}
_ENDINGS = (
    r"md|mdx|txt|rst|json[cl]?|ya?ml|toml|lockb?|ini|cfg|conf|xml|html|s?css|sql|pyi?|pyc|[cm]?[jt]sx?|go|rs|rb|java|kt"
    r"|swift|dart|cs|c|h|cpp|sh|log|tmp|bak|csv|pem|key|db|sqlite3?|snap|proto|prisma|(?<=go\.)(?:mod|sum)|(?<=work\.)sum|env|pbxproj|plist|po|zip"
    r"|properties|tfstate|tfvars|ipynb|orig|swp|png|jpg|pdf|local|example|gradle|p12|jks|keystore|map|vue|php"
)
_BARE_NAMES = r"[A-Z]\w*file|LICENSE|__pycache__|node_modules|migrations|vendor|dist"
_CODE_LIKE_PATHS = r"process\.env|console\..*|\.(?:only|skip)"
_PLACEHOLDER = r"<[^<>]*>|\.\.\.(?<!/\.\.\.)|…|\{[^{}]*\}|\[[a-z .-]+\]|\bpath/to\b"
_JOINT = r",? (?:and/or|or|and|nor) |, ?| / |(?<=`)/(?=`)|\s*(?:、|或者|或|和|以及)\s*"


def members(phrase: str) -> list[str]:
    """Of a list such as "npm, yarn or bun"."""
    phrase = re.sub(rf"\b({MANAGERS}|main|commit)/(?=(?:{MANAGERS}|npx|master|push)\b(?!/\w+\.))", r"\1, ", phrase)
    parts = (without(r"^(?:either|both|also|then) ", part.strip()) for part in re.split(_JOINT, phrase, flags=re.I))
    return [part for part in parts if part and not fits(r"etc\.?|similar|so on|the like", part)]


def each(phrase: str, read: Callable[[str], str | None]) -> list[str]:
    """What `read` makes of every member of a list; nothing if it fails at one."""
    found = [read(member) for member in members(phrase)]
    return [] if None in found else [member for member in found if member]


def family(phrase: str) -> str | None:
    return next((name for pattern, name in _FAMILIES.items() if fits(pattern, phrase)), None)


def script(phrase: str) -> str | None:
    """A name that is no program, but a script for a package manager or a task runner to run."""
    name = unquoted(phrase) or ""
    return (
        name if re.fullmatch(r"dev|build|start|lint|test|format|check|type-?check|deploy|\w+:[\w:-]+", name) else None
    )


def as_typed(line: str) -> str:
    """A command that is in capitals for stress, as a shell would take it. `HEAD`, `-D` and `CI=1` stay."""
    words = line.split()
    is_program = words and words[0].isalpha() and words[0].isupper() and fits(PROGRAMS, words[0])
    if not (is_program or re.match(rf"(?:{MANAGERS}|git|gh|docker|cargo) [A-Z]{{2,}}(?: |$)", line)):
        return line
    return " ".join(w.lower() if w.isupper() and not re.search(r"HEAD|^-\w$|[=$]", w) else w for w in words)


def command(phrase: str, *, is_run: bool = False) -> str | None:
    """`is_run` says that the verb was "run", so that a program need not be a known one."""
    name = without(r"^(?:(?:the|plain|bare|raw|a|any|direct|global|system) )+|(?: (?:commands?|cli)|\s*命令)$", phrase)
    for spelling, meant in _ALIASES.items():
        if fits(spelling, name):
            return meant
    if script(name):
        return None
    if quoted := as_typed(unquoted(name) or ""):
        # What is installed makes no difference to a rule, but what is checked out or tested does.
        quoted = re.sub(rf"\b(install|add|run|i|-rf)(?: (?:{_PLACEHOLDER}))+$| \.\.\.(?= \|)", r"\1", quoted)
        is_known = re.fullmatch(PROGRAMS, quoted.split()[0]) and not re.search(r"^\S+ [=(]|^go func|^\./\S*/$", quoted)
        is_likely = is_run and not re.fullmatch(r"-.*|[\w.]+\(.*\)|\S+/|/[\w:-]+", quoted)
        has_options = re.fullmatch(r"[a-z][\w-]+(?: [a-z][\w:-]*)* --?[a-z][\w =-]*", quoted)
        return quoted if (is_known or is_likely or has_options) and not re.search(_PLACEHOLDER, quoted) else None
    if not fits(r"[\w./:=*~@;| -]+", name) or not name.isascii() or has(_PROSE, name) or len(name.split()) > 6:
        return None
    first, *rest = as_typed(name).split()
    if fits(PROGRAMS, first) and (is_run or all(fits(_SUBCOMMANDS, word) for word in rest)):
        return " ".join([first if "/" in first else first.lower(), *rest])
    is_word = name != phrase or fits(rf"{_BARE_NAMES}|\w+(?:s|ion|ment|age|up|er|ed)", name) or family(name)
    is_name = not is_word and re.fullmatch(r"[a-z][\w-]+", name)
    return name if is_run and (is_name or any(word.startswith("-") for word in rest)) else None


def is_adjective(phrase: str, later: Sequence[str]) -> bool:
    """Whether a bare word in a list may go with the noun of a `later` member, as "slow" in "slow or flaky tests"."""
    is_unknown = fits(r"[a-z][\w-]*", phrase) and not (family(phrase) or script(phrase) or command(phrase))
    return bool(is_unknown) and any(
        fits(r"(?!(?:the|an?|all|your|our|run) )[\w-]+(?: [a-z][\w-]*)+", member)
        and not fits(PROGRAMS, member.split()[0])
        for member in later
    )


def path(phrase: str) -> str | None:
    """The glob for the files that the phrase names."""
    phrase = without(
        r"^(?:(?:any|all|of|the|a|an|your|our|my|those|stray|leftover|anything|everything|files?|code"
        r"|contents?|in|under"
        r"|inside|within|real|actual|local) |(?:所有|任何|全部)的?\s*)+",
        phrase,
    )
    if fits(r"(?:ci|ci/cd|github actions?) (?:workflows?|workflow files)", phrase):
        return ".github/workflows/"
    if like := fits(r"(?:like|matching|named|called|ending (?:in|with)) (.+)", phrase):
        phrase = f"{like[1]} files"
    found = fits(
        r"(?P<name>.*?)(?:(?P<folder> (?:folders?|director(?:y|ies)|dirs?)|\s*(?:目录|文件夹)(?:[下里中]面?的?(?:任何)?"
        r"(?:文件|内容|东西)?)?)|(?P<files> files?|\s*文件)| contents?|\s*[下里]面?的(?:文件|东西))?",
        phrase,
    )
    assert found
    name = unquoted(found["name"]) or found["name"]
    if found["files"] and found["name"].lower() in _FILE_KINDS:
        return _FILE_KINDS[name.lower()]
    if not re.fullmatch(r"[\w.*?/~@\[\]()+-]+", name, re.ASCII) or (fits(_PROSE, name) and not found["folder"]):
        return None
    if found["folder"]:
        is_named = found["name"] != name or not fits(r"root|project|parent|home|current|other|this|\w+ed|new", name)
        return f"{name.rstrip('/')}/" if is_named else None
    is_ending = found["files"] and re.fullmatch(r"\.(?!env|git|npm|docker|editor|cursor)[a-z][a-z\d]{0,6}(?<!rc)", name)
    if is_ending or re.fullmatch(rf"\.(?!env|local)(?:{_ENDINGS})", name):
        return f"*{name}"
    if found["name"] == name and re.fullmatch(r"[\w-]+/[\w-]+", name) and not fits(r"(?:src|lib|docs|apps?)/.*", name):
        return None  # "CI/CD"
    is_path = re.search(rf"[/*]|^\.\w[\w.-]*$|\.(?:{_ENDINGS})$", name) or re.fullmatch(_BARE_NAMES, name)
    return (
        name if is_path and "()" not in name and not name.startswith("@") and not fits(_CODE_LIKE_PATHS, name) else None
    )


def is_plain(phrase: str) -> bool:
    """Whether this member of a list can be left unread without changing what the others mean."""
    return not has(NARROWING, phrase) and not re.search(
        rf"{SPAN} (?!(?:syntax|flags?|options?|comments|statements|calls|types)$)\w", phrase
    )
