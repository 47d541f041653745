"""Programs that run other commands, and the few whose output the line itself tells."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from anneal.features.coding.shell.grammar import unescaped
from anneal.features.coding.shell.spellings import OPTIONAL_RUN, PACKAGE_PROGRAMS
from anneal.features.coding.shell.words import HOLE, ROOT

SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash", "fish")
_RUN = "--with --with-requirements --python -p --project --directory --group --extra --package --env-file -n --name"
_BEFORE_SUBCOMMAND = "--directory --project --filter -F --dir -C --prefix --workspace --cwd"
# Programs that run the rest of their line, each with those of its options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group --chdir",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "timeout": "-s -k --signal --kill-after",
    "flock": "-w -E --timeout",
    "time": "-f -o",
    "xargs": "-I -n -P -L -d -E -s -a --max-args --max-procs --delimiter",
    "exec": "-a",
    "stdbuf": "-i -o -e",
    "watch": "-n --interval",
    "npx": "-p --package",
    "dotenv": "-e -f -v",
    "xvfb-run": "-s -n",
    "coverage run": "--source --rcfile --include --omit",
    **dict.fromkeys(("uvx", "uv tool run"), "--from --with --python -p"),
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "bunx", "bun x", "busybox", "corepack"), ""),
    **dict.fromkeys(("cross-env", "caffeinate", "unbuffer", "pnpx", "pnpm dlx", "yarn dlx"), ""),
    **{f"{tool} run": _RUN for tool in ("uv", "poetry", "pipenv", "pdm", "hatch", "conda", "pipx", "pixi", "rye")},
    **{f"{tool} exec": _BEFORE_SUBCOMMAND for tool in ("bundle", "pnpm", "npm", "yarn", "mise")},
}
_FOLDER_OPTIONS = {"env": ("-C", "--chdir"), "sudo": ("-D", "--chdir"), "uv run": ("--directory",)}
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_RUNNING_OTHERS = {
    *SHELLS,
    *(name.split()[0] for name in _WRAPPERS),
    "su",
    "eval",
    "trap",
    "find",
    "python",
    "pypy",
    "py",
}
# Their exit status is not that of what they run.
DETACHED = ("find", "xargs", "watch", "setsid", "trap")


def program(word: str) -> str:
    return word.rpartition("/")[2].removesuffix(".exe")


def unversioned(name: str) -> str:
    bare = name.rstrip("0123456789.")
    return bare if bare in ("python", "pip", "pypy") else name.partition("@")[0] or name


def may_run_others(word: str) -> bool:
    return unversioned(program(word)) in _RUNNING_OTHERS


def wrapped(words: Sequence[str], stdin: str | None) -> Iterator[tuple[Sequence[str] | str, str]]:
    """The commands that this one runs in turn, as words or as shell text, each with the folder that it moves to."""
    name, rest = unversioned(program(words[0])), words[1:]
    after = _after_options(rest, _BEFORE_SUBCOMMAND)
    own = rest[: len(rest) - len(after)]
    for length in (2, 1):
        if len(after) >= length and (longer := " ".join([name, *after[:length]])) in _WRAPPERS:
            name, rest = longer, [*own, *after[length:]]
    if name in (*OPTIONAL_RUN, "bun"):
        after = after[1:] if after and after[0] == "run" else after
        if after and after[0] in PACKAGE_PROGRAMS:
            yield after, ""
    elif name == "eval":
        yield " ".join(rest), ""
    elif name == "trap":
        yield "".join(rest[:1]), ""
    elif name in ("python", "pypy", "py", "coverage run"):
        options = rest[: len(rest) - len(_after_options(rest, _WRAPPERS.get(name, "-W -X -c")))]
        for at, word in enumerate(options):
            if module := re.fullmatch(r"-[BEIOPSsuq]*m(.*)", word):
                yield [*filter(None, [module[1]]), *rest[at + 1 :]], ""
                break
    elif name == "find":
        for at in (at for at, word in enumerate(rest) if word in _FIND_ACTIONS):
            end = next((end for end in range(at, len(rest)) if rest[end] in (";", "+")), None)
            yield _filled(rest[at + 1 : end], "{}", found_by(rest)), ""
    elif name == "env" and (split := _value(rest, ("-S", "--split-string"), name)):
        yield " ".join(["env", split[0], *map(_quoted, rest[split[1] :])]), ""
    elif name in _WRAPPERS and not (name == "command" and rest and rest[0] in ("-v", "-V")):
        inner = _after_options(rest, _WRAPPERS[name])[name in ("timeout", "flock") :]
        if name == "xargs" and inner:
            mark, given = _value(rest, ("-I",), name), (stdin or HOLE).split()
            inner = _filled(inner, mark[0], given) if mark else [*inner, *given]
        folder = _value(rest, _FOLDER_OPTIONS.get(name, ()), name)
        yield " ".join(inner) if name == "watch" else inner, folder[0] if folder else ""


def script_of(words: Sequence[str], stdin: str | None) -> tuple[str, Sequence[str]] | None:
    """The text that a new shell is given to run, with its arguments."""
    name = program(words[0])
    if name not in (*SHELLS, "su"):
        return None
    flags = [at for at, word in enumerate(words) if re.fullmatch("-[a-z]*c[a-z]*|--command", word)]
    if flags:
        script, *arguments = _after_options(words[flags[0] + 1 :], "-o") or [""]
        return script, arguments[1:]
    reads = "-s" in words or not _after_options(words[1:], "-o -eo -euo")
    return (stdin, ()) if reads and stdin else None


def found_by(arguments: Sequence[str]) -> list[str]:
    """Globs for the paths that `find` selects."""
    arguments = [word for word in arguments if word not in ("-L", "-H", "-P")]
    end = next((at for at, word in enumerate(arguments) if word.startswith(("-", "(", "!"))), len(arguments))
    starts, tests = arguments[:end] or ["."], arguments[end:]
    triples = list(zip(["", *tests], tests, tests[1:], strict=False))
    if "-prune" in tests or any(before in ("!", "-not") and "path" in test for before, test, _ in triples):
        return [posixpath.join(start, HOLE) for start in starts]
    kept = [(test, value) for before, test, value in triples if before not in ("!", "-not")]
    if paths := [value.replace("*/", "**/", 1) for test, value in kept if test in ("-path", "-wholename")]:
        return [posixpath.join(start, path) if path.startswith("*") else path for start in starts for path in paths]
    depth = "" if ("-maxdepth", "1") in kept else "**"
    names = [value for test, value in kept if test in ("-name", "-iname")] or ["*"]
    return [posixpath.join(start, depth, name) for start in starts for name in names]


def printed(words: Sequence[str], stdin: str | None, folder: str) -> str | None:
    """What the command prints, where that is plain from its words."""
    match program(words[0]), *words[1:]:
        case "echo", "-e", *rest:
            return f"{unescaped(' '.join(rest))}\n"
        case ("echo", "-n", *rest) | ("echo", *rest):
            return f"{' '.join(rest)}\n"
        case "printf", form, *rest:
            if form.count("%") == form.count("%s") == 1:
                return "".join(unescaped(form).replace("%s", each) for each in rest[:100])
            return None if "%" in form else unescaped(form)
        case ("cat",) | ("cat", "-") | ("tee", *_) | ("sort",):
            return stdin
        case "pwd", *_:
            return folder
        case ("which", name) | ("command", "-v", name):
            return name
        case "realpath", path:
            return posixpath.join(folder, path)
        case "mktemp", *rest if all(word in ("-d", "-q", "--directory") for word in rest):
            return f"/tmp/tmp.{HOLE}"
        case "git", "rev-parse", "--show-toplevel":
            return ROOT
        case ("git", "branch", "--show-current") | ("git", "rev-parse", "--abbrev-ref", "HEAD"):
            return "HEAD"
        case "find", *rest:
            return "\n".join(found_by(rest))
        case ("ls", *rest) | ("git", "ls-files", *rest):
            paths = [word for word in rest if not word.startswith("-")]
            return "\n".join(path if "*" in path else posixpath.join(path, HOLE) for path in paths) or None
    return None


def _quoted(word: str) -> str:
    return "'{}'".format(word.replace("'", r"'\''"))


def _filled(words: Sequence[str], mark: str, values: Sequence[str]) -> list[str]:
    return [each for word in words for each in ([word.replace(mark, v) for v in values] if mark in word else [word])]


def _value(words: Sequence[str], options: Sequence[str], name: str) -> tuple[str, int] | None:
    """The value of one of a wrapper's own options, and the place of the word after it."""
    for at, word in enumerate(words[: len(words) - len(_after_options(words, _WRAPPERS[name]))]):
        for option in options:
            if word == option and at + 1 < len(words):
                return words[at + 1], at + 2
            if word.startswith(option) and word != option:
                return word.removeprefix(option).removeprefix("="), at + 1
    return None


def _after_options(words: Sequence[str], valued: str) -> Sequence[str]:
    at, takers = 0, valued.split()
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in takers else 1
    return words[at:]
