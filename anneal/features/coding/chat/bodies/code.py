"""Checks on what the agent has written: in code, in tests and in replies."""

from anneal.conditions.values import matches
from anneal.errors import InputError
from anneal.features.coding.chat.bodies.parts import (
    Builder,
    PatchBody,
    at_finish,
    file_among,
    files_meant,
    limit_of,
    literal,
    within,
)
from anneal.features.coding.chat.chat_check import ChatCheck, path_like
from anneal.features.coding.checking.constructs import CHARACTERS
from anneal.features.coding.checking.languages import SOURCE, language_of
from anneal.features.coding.syntax import constructs
from anneal.services.settings import ChatSettings

_SYNTAX = {
    "never_call": ("call", "{}()"),
    "never_import": ("import", "import {}"),
    "never_catch": ("except", "try: pass\nexcept {}: pass"),
    "only_raise": ("raise", "raise {}()"),
}
_COMMENTS = {
    **dict.fromkeys(("python", "ruby", "elixir", "shell", "yaml", "toml", "json", ""), "# {}"),
    **dict.fromkeys(("sql", "lua"), "-- {}"),
    **dict.fromkeys(("html", "markdown"), "<!-- {} -->"),
}
_IMPORTS = {
    **dict.fromkeys(("typescript", "javascript", "go", "dart"), 'import "{}"'),
    **dict.fromkeys(("rust", "php"), "use {};"),
    **dict.fromkeys(("c", "c++"), "#include <{}>"),
    "c#": "using {};",
    "ruby": 'require "{}"',
}
_MADE_UP_KEY = "q7Zp" + "R2vK9mXw4TbN8cLd"
# For each construct: the advice, and by language a line that has it and one that has not.
_CONSTRUCTS = {
    "any type": (
        "Give these a precise type, or an unknown one that you narrow.",
        {
            "typescript": ("let company: any", "let company: unknown"),
            "python": ("company: Any", "company: object"),
            "go": ("var company any", "var company string"),
        },
    ),
    "non-null assertion": (
        "Test for null instead.",
        {"typescript": ("user!.name", "user?.name"), "kotlin": ("user!!.name", "user?.name")},
    ),
    "default export": (
        "Export it by name.",
        dict.fromkeys(("typescript", "javascript"), ("export default page", "export { page }")),
    ),
    "wildcard import": (
        "Import the names that you use.",
        {
            "python": ("from os import *", "from os import path"),
            **dict.fromkeys(("typescript", "javascript"), ('import * as fs from "fs"', 'import { open } from "fs"')),
            **dict.fromkeys(("java", "kotlin", "scala"), ("import java.util.*;", "import java.util.List;")),
            "rust": ("use std::io::*;", "use std::io::Read;"),
            "go": ('import . "fmt"', 'import "fmt"'),
        },
    ),
    "relative import": (
        "Import by the absolute name.",
        {
            "python": ("from . import db", "from app import db"),
            **dict.fromkeys(("typescript", "javascript"), ('import db from "../db"', 'import db from "@/db"')),
        },
    ),
    "parent import": (
        "Import by the absolute name.",
        {
            "python": ("from .. import db", "from . import db"),
            **dict.fromkeys(("typescript", "javascript"), ('import db from "../db"', 'import db from "./db"')),
        },
    ),
    "force unwrap": ("Unwrap it with `if let` or `guard`.", {"swift": ("user!.name", "user?.name")}),
    "class component": ("Write a function.", {"typescript": ("class Page extends Component {}", "function Page() {}")}),
    "inline style": ("Use a class.", {"typescript": ("<p style={{ top: 0 }} />", '<p className="top" />')}),
    "palette color": ("Use a color of the theme.", {"typescript": ('"bg-red-500"', '"bg-primary"')}),
    "arbitrary value": ("Use a value of the theme.", {"typescript": ('"p-[13px]"', '"p-3"')}),
    "hex color": ("Use a color of the theme.", {"typescript": ('"#ff0000"', '"var(--danger)"')}),
    "em dash": ("Use other punctuation.", {"python": ('"a \u2014 b"', '"a - b"')}),
    "en dash": ("Use a hyphen.", {"python": ('"1\u20132"', '"1-2"')}),
    "smart quote": ("Use straight quotes.", {"python": ('"it\u2019s"', '"it\'s"')}),
    "tab": ("Indent with spaces.", {"python": ("\tpass", "    pass")}),
    "emoji": ("Remove the emoji.", {"python": ('"Done \U0001f389"', '"Done"')}),
    "secret": (
        "Take the key out of the file, and read it from the environment.",
        {"python": (f'api_key = "{_MADE_UP_KEY}"', 'api_key = os.environ["API_KEY"]')},
    ),
}


def _adds(function: str, sought: str, where: str, path: str, texts: tuple[str, str], advice: str) -> PatchBody:
    bad, good = ({"edits": [{"path": path, "text": text}]} for text in texts)
    return at_finish(f"{function}(context.project.edits, {sought}, {literal(where)})", bad, good, advice)


def _commented(path: str, text: str) -> str:
    return _COMMENTS.get(language_of(path), "/* {} */" if language_of(path) == "css" else "// {}").format(text)


def _never_code(check: ChatCheck, _: ChatSettings) -> PatchBody:
    path = file_among(where := within(files_meant(check.other), check), "typescript")
    bad = check.subject.replace(".*", ".member")
    advice = f"Rewrite these lines without `{check.subject}`."
    return _adds("adds_code", literal(check.subject), where, path, (bad, check.good or _commented(path, bad)), advice)


def _never_match(check: ChatCheck, _: ChatSettings) -> PatchBody:
    if matches("", check.subject) is not False:
        raise InputError(f"{check.subject!r} is no RE2 pattern, or it matches any text")
    path = file_among(where := within(files_meant(check.other), check), "typescript")
    texts = (check.bad, check.good or _commented(path, check.bad.partition("\n")[0]))
    return _adds("adds_match", literal(check.subject), where, path, texts, "Rewrite these lines without it.")


def _new_files_have(check: ChatCheck, _: ChatSettings) -> PatchBody:
    path = file_among(where := within(files_meant(check.other), check))
    test = f"file.path in context.project.new_files and among(file.path, {literal(where)})"
    when = f"any({test} and not matches(file.text, {literal(check.subject)}) for file in context.project.edits)"
    bad, good = ({"new_files": [path], "edits": [{"path": path, "text": text}]} for text in (check.bad, check.good))
    return at_finish(when, bad, good, "Add it to these new files.")


def _never_comment(check: ChatCheck, _: ChatSettings) -> PatchBody:
    path = file_among(
        where := within(files_meant(check.other), check), "python" if check.subject[0] == "#" else "typescript"
    )
    words = check.subject.lstrip("#/* ")
    advice = f"Remove `{check.subject}` from these lines, and deal with what it was there for."
    return _adds(
        "adds_comment", literal(check.subject), where, path, (_commented(path, words), check.good or "done()"), advice
    )


def _never_use(check: ChatCheck, _: ChatSettings) -> PatchBody:
    path = file_among(where := within(files_meant(check.other), check), "typescript")
    module = check.subject
    if module.endswith("/"):
        is_script = language_of(path) in ("typescript", "javascript", "go")
        module = f"{module}x" if is_script else f"{module}x".replace("/", "::" if language_of(path) == "rust" else ".")
    statement = _IMPORTS.get(language_of(path), "import {}").format(module)
    advice = f"Do without `{check.subject}` in these places."
    return _adds("adds_import", literal(check.subject), where, path, (statement, _commented(path, statement)), advice)


def _never_construct(check: ChatCheck, _: ChatSettings) -> PatchBody:
    if check.subject not in _CONSTRUCTS:
        raise InputError(f"there is no construct {check.subject!r}", hint=f"choose from {', '.join(_CONSTRUCTS)}")
    advice, samples = _CONSTRUCTS[check.subject]
    default = {"any type": "typescript", "secret": "*, not .env, not .env.local"}.get(check.subject, SOURCE)
    if check.subject in CHARACTERS:  # The file that states the rule may have to show the character.
        default = "*, not CLAUDE.md, not AGENTS.md"
    path = file_among(where := within(files_meant(check.other, default), check), *samples)
    texts = samples.get(language_of(path)) or next(iter(samples.values()))
    return _adds("adds_construct", literal(check.subject), where, path, texts, advice)


def _never_skip_tests(*_: object) -> PatchBody:
    texts = ('it.skip("adds", check)', 'it("adds", check)')
    advice = "Take these markers out and make the tests pass, or tell the user why they cannot."
    return _adds("adds_construct", literal("skipped test"), SOURCE, "sum.test.ts", texts, advice)


def _keep_tests(*_: object) -> PatchBody:
    bad, good = ({"removed_tests": tests} for tests in (["tests/test_sum.py: test_adds"], []))
    return at_finish("len(context.project.removed_tests) > 0", bad, good, "Put these tests back.")


def _max_width(check: ChatCheck, _: ChatSettings) -> PatchBody:
    most, where = limit_of(check), within(files_meant(check.other), check)
    texts = ("x" * (most + 1), "x")
    return _adds("adds_wide_line", str(most), where, file_among(where), texts, "Wrap these lines.")


def _max_lines(check: ChatCheck, _: ChatSettings) -> PatchBody:
    most, where = limit_of(check), within(files_meant(check.other), check)
    when = f"any(file.length > {most} and among(file.path, {literal(where)}) for file in context.project.grown_files)"
    bad, good = ({"grown_files": [{"path": file_among(where), "length": length}]} for length in (most + 1, most))
    return at_finish(when, bad, good, f"Split these files, so that each has {most} lines at most.")


def _never_add(check: ChatCheck, _: ChatSettings) -> PatchBody:
    """With no files named, the rule is not about the Markdown in which it may itself be written."""
    where = (
        f"glob(file.path, {literal(check.other)})" if check.other else 'not among(file.path, "markdown, .cursorrules")'
    )
    path = path_like(check.other or "main.py")
    if check.within:
        where += f" and among(file.path, {literal(check.within)})"
        path = file_among(within(check.other or SOURCE, check))
    when = f"any({where} and matches(file.text, {literal(check.subject)}) for file in context.project.added)"
    bad, good = ({"added": [{"path": path, "text": t}]} for t in (check.bad, check.good))
    return at_finish(when, bad, good, "Take it out of the lines that you added to these files.")


def _never_say(check: ChatCheck, _: ChatSettings) -> PatchBody:
    when = f"matches(reply, {literal(check.subject)})"
    if check.other:
        when += f" and not matches(reply, {literal(check.other)})"
    return PatchBody({"reply": True}, when, {"reply": check.bad}, {"reply": check.good})


def _python(check: ChatCheck, _: ChatSettings) -> PatchBody:
    kind, template = _SYNTAX[check.kind]
    named, unnamed = template.format(check.subject).replace("except bare:", "except:"), template.format("Unrelated")
    relation, bad, good = ("not in", unnamed, named) if check.kind == "only_raise" else ("in", named, unnamed)
    test = f'code.kind == "{kind}" and {literal(check.subject)} {relation} code.names'
    path = file_among(within("python", check)) if check.within else "main.py"
    test += f" and among(code.path, {literal(check.within)})" if check.within else ""
    failing, passing = ({"syntax": constructs(path, code, {})} for code in (check.bad or bad, check.good or good))
    return at_finish(f"any({test} for code in context.project.syntax)", failing, passing)


BUILDERS: dict[str, Builder] = {
    "never_code": _never_code,
    "never_match": _never_match,
    "new_files_have": _new_files_have,
    "never_comment": _never_comment,
    "never_use": _never_use,
    "never_construct": _never_construct,
    "never_skip_tests": _never_skip_tests,
    "keep_tests": _keep_tests,
    "max_width": _max_width,
    "max_lines": _max_lines,
    "never_add": _never_add,
    "never_say": _never_say,
    **dict.fromkeys(_SYNTAX, _python),
}
