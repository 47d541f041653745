"""PowerShell's common syntax and cmdlets, put as the bash text that does the same, so that one rule judges both."""

import re
import shlex

from anneal.features.coding.shell.grammar import MAX_DEPTH

_TOKEN = re.compile(
    r"""(?P<blank>(?:[ \t\r]|`\r?\n)+|<\#.*?(?:\#>|\Z)|\#[^\n]*)
    |(?P<redirection>[\d*]?>>?(?:&\d)?)
    |(?P<operator>&&|\|\||[;|\n{}()]|[$@]\(|@\{)
    |(?P<word>@'\r?\n.*?(?:\n'@|\Z)|@"\r?\n.*?(?:\n"@|\Z)|[,&]
        |(?:'(?:[^']|'')*+'?|"(?:[^"`]|`.|"")*+"?|`.|\$\{[^}]*\}|[^\s;|&{}(),>'"`])++)""",
    re.DOTALL | re.VERBOSE,
)
_PART = re.compile(r"""'((?:[^']|'')*+)'?|"((?:[^"`]|`.|"")*+)"?|((?:`.|[^'"])++)""", re.DOTALL)
_CMDLETS = {
    alias: program
    for program, aliases in {
        "rm": "remove-item ri rm del erase rd rmdir",
        "cp": "copy-item copy cp cpi",
        "mv": "move-item move mv mi",
        "rename": "rename-item ren rni",
        "tee": "set-content add-content ac clear-content clc out-file tee-object tee export-csv export-clixml",
        "touch": "new-item ni mkdir md",
        "cd": "set-location cd chdir sl",
        "pushd": "push-location pushd",
        "popd": "pop-location popd",
        "cat": "get-content gc cat type",
        "ls": "get-childitem gci dir ls get-item gi",
        "echo": "write-output write-host echo write",
        "curl": "invoke-webrequest iwr invoke-restmethod irm",
        "unzip": "expand-archive",
        "kill": "stop-process spps kill",
        "eval": "invoke-expression iex",
        "start": "start-process saps start",
    }.items()
    for alias in aliases.split()
}
_SWITCHES = (
    "recurse",
    "force",
    "whatif",
    "confirm",
    "append",
    "nonewline",
    "passthru",
    "wait",
    "nonewwindow",
    "verbose",
    "file",
    "directory",
    "raw",
    "noclobber",
    "usebasicparsing",
    "notypeinformation",
)
_VALUED = (
    "path",
    "literalpath",
    "filepath",
    "destination",
    "destinationpath",
    "newname",
    "name",
    "outfile",
    "uri",
    "argumentlist",
    "filter",
    "command",
)
_WRITING_METHOD = r"(?i)\[(?:System\.)?IO\.(?:File|Directory)\]::(?:Write|Append|Delete|Create)\w*"


def as_bash(text: str, depth: int = 0) -> str:
    """Blocks and brackets become commands of their own. A variable that the line does not set stays unknown."""
    lines: list[str] = []
    outer: list[tuple[list[str], list[str]]] = []
    words, redirections = list[str](), list[str]()
    for token in _TOKEN.finditer(text):
        if token.lastgroup == "redirection":
            redirections.append(token[0].replace("*", "&"))
        elif token.lastgroup == "word" and redirections and redirections[-1].endswith(">"):
            redirections.append("/dev/null" if token[0].lower() == "$null" else _word(token[0], depth))
        elif token.lastgroup == "word":
            words.append(token[0])
        elif token.lastgroup == "operator":
            if token[0][-1] in "({":
                if words and re.fullmatch(_WRITING_METHOD, words[-1]):
                    outer.append(([], []))
                    words = ["Set-Content"]
                    continue
                outer.append(([*words, "$_"], redirections))
            else:
                piped = lines[-1:] == ["|"]
                lines += [" ".join([_command(words, piped, depth), *redirections]).strip(), token[0].strip(")}") or ";"]
            words, redirections = outer.pop() if token[0] in ")}" and outer else ([], [])
    for unfinished, its_redirections in [(words, redirections), *outer]:
        lines += [" ".join([_command(unfinished, lines[-1:] == ["|"], depth), *its_redirections]).strip(), ";"]
    return " ".join(filter(None, lines[:-1]))


def _command(words: list[str], piped: bool, depth: int) -> str:
    if words and (assigned := re.fullmatch(r"(?is)\$(env:)?(\w+)(?:=(.*))?", words[0])):
        rest = [*filter(None, [assigned[3]]), *words[1:]] if assigned[3] is not None else words[2:]
        if assigned[3] is not None or words[1:2] == ["="]:
            name = f"export {assigned[2].upper()}" if assigned[1] else assigned[2].upper()
            is_value = len(rest) == 1 and rest[0][0] in "'\"$@0123456789"
            return f"{name}={_word(rest[0], depth)}" if is_value else f"{name}=$({_command(rest, False, depth + 1)})"
    is_called = words[:1] in (["&"], ["."])
    if depth > MAX_DEPTH:
        return "(" * (MAX_DEPTH + 1) + " "  # as far past the limit in bash
    if not (words := words[is_called:]):
        return ""
    if words[0][0] in "'\"@" and not is_called:
        return f"echo {_word(words[0], depth)}"
    name = re.sub(r"(?i)\.(exe|cmd|bat)(?=['\"]?$)", "", words[0])
    if name.lower() in _CMDLETS:
        return _cmdlet(_CMDLETS[name.lower()], words[1:], piped, depth)
    if name.lower() in ("powershell", "pwsh", "cmd"):
        for at, word in enumerate(words):
            if word.lower() in ("-c", "-command", "/c"):
                return f"( {as_bash(' '.join(map(_unquoted, words[at + 1 :])), depth + 1)} )"
    name = name.lower() if name.isalpha() else name
    name = ":" if name in ("if", "while", "for", "do", "until", "function", "select") else name
    return " ".join(_word(word, depth) for word in [name, *words[1:]] if word not in (",", "&"))


def _cmdlet(program: str, words: list[str], piped: bool, depth: int) -> str:
    named: dict[str, list[str]] = {}
    places: list[list[str]] = []
    last, waiting = list[str](), False
    for word in words:
        if word == ",":
            waiting = True
        elif word.lower() in ("-rf", "-fr", "/s", "/q"):
            named |= {"recurse": [], "force": []}
        elif parameter := re.fullmatch(r"(?s)-([A-Za-z]+)(?::(.*))?", word):
            given = parameter[1].lower()
            known = (*_SWITCHES, *_VALUED) if len(given) == 1 else (*_VALUED, *_SWITCHES)
            name = given if given in known else next((each for each in known if each.startswith(given)), given)
            last, waiting = [*filter(None, [parameter[2]])], name not in _SWITCHES and not parameter[2]
            if last != ["$false"]:
                named[name] = last
        elif waiting:
            last.append(word)
            waiting = False
        else:
            places.append(last := [word])

    def take(*names: str) -> list[str]:
        return next((named[name] for name in names if name in named), None) or (places.pop(0) if places else [])

    first = take("path", "literalpath", "filepath", "uri", "command")
    if program in ("eval", "start"):
        script = " ".join(map(_unquoted, first + take("argumentlist")))
        return as_bash(script, depth + 1) + " &" * (program == "start") if script else "sh"
    if "whatif" in named:
        return ":"
    paths = [_word(path, depth) for path in first]
    second = [_word(path, depth) for path in take("destination", "destinationpath", "newname", "name", "filter")]
    flags = ["-r"] * ("recurse" in named) + ["-f"] * ("force" in named)
    match program:
        case "rm" | "cp" | "mv":
            return " ".join(["xargs"] * (piped and not paths) + [program, *flags, *paths, *second])
        case "rename" if paths and second:
            return f"mv {paths[0]} {paths[0]}/../{second[0]}"
        case "touch" if "name" in named and second:
            return f"touch {(paths or ['.'])[0]}/{second[0]}"
        case "curl":
            return " ".join(["curl", *paths, *(f"-o {_word(path, depth)}" for path in named.get("outfile", ()))])
        case "unzip":
            return " ".join(["unzip", *paths, *(f"-d {path}" for path in second)])
        case "ls" if "recurse" in named or second:
            depth_limit = ["-maxdepth 1"] * ("recurse" not in named)
            return " ".join(["find", *paths, *depth_limit, *(f"-name {name}" for name in second)])
    return " ".join([program, *paths])


def _unquoted(word: str) -> str:
    return word[1:-1].replace(word[0] * 2, word[0]) if word[0] in "'\"" else word


def _word(word: str, depth: int) -> str:
    if word.startswith(("@'\n", '@"\n', "@'\r", '@"\r')):
        return shlex.quote(word[2:-2].strip("\r\n"))
    parts = []
    for single, double, bare in _PART.findall(word):
        parts += [shlex.quote(single.replace("''", "'").replace("\\", "/"))] if single else []
        text = (double.replace('""', '"') or bare).replace("\\", "/")
        for at, piece in enumerate(re.split(r"(`.|\$\([^()]*\)|\$\{?(?:env:)?\w+\}?|^~)", text, flags=re.I | re.S)):
            if not at % 2 or piece[0] == "`":
                parts += [shlex.quote({"`n": "\n", "`t": "\t"}.get(piece, piece[at % 2 :]))] if piece else []
            elif piece.startswith("$("):
                parts.append(f'"$({as_bash(piece[2:-1], depth + 1)})"')
            else:
                name = piece.strip("${}").upper().removeprefix("ENV:")
                name = {"USERPROFILE": "HOME", "~": "HOME", "TEMP": "TMPDIR", "TMP": "TMPDIR"}.get(name, name)
                parts.append(f'"${name}"')
    return "".join(parts) or "''"
