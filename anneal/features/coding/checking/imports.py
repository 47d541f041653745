"""What source code imports, in the common languages."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from anneal.features.coding.checking.languages import language_of
from anneal.features.coding.checking.layers import layers_of

_SCRIPT = (
    r"""(?:\bimport\s+(?:type\s+)?(?:\w+\s*,\s*)?(?P<all>\*)\s*as\s+[\w$]+\s+from|(?<![.\w])(?:from|import|require))"""
    r"""\s*+\(?\s*["'](?:node:)?(?P<name>[^"'\n]+)["']"""
)
_DOTTED = r"^[ \t]*import[ \t]+(?:static[ \t]+)?(?P<name>\w+(?:\.\w+)*)(?P<all>\.[*_])?"
_STATEMENTS = {
    "python": r"^[ \t]*(?:from[ \t]+(?P<name>[\w.]+)[ \t]+)?import\b[ \t]*(?:(?P<all>\*)|(?P<list>\([^()]*|[^\n;]*))",
    "typescript": _SCRIPT,
    "javascript": _SCRIPT,
    "go": r"^import[ \t]*(?P<list>\([^()]*|[^\n]*)",
    "rust": r"\b(?:use|extern crate)\s+(?P<name>\w+(?:::\w+)*)(?P<all>(?<!super)(?<!prelude)::\*)?",
    **dict.fromkeys(("java", "kotlin", "scala", "swift"), _DOTTED),
    "c#": r"^[ \t]*(?:global )?using[ \t]+(?:static[ \t]+)?(?P<name>[\w.]+);",
    "php": r"^use[ \t]+\\?(?P<name>[\w\\]+)",
    "ruby": r"""\brequire[ (]+["'](?P<name>[^"'\n]+)""",
    "dart": r"""^import[ \t]+["'](?:package:)?(?P<name>[^"'\n]+)""",
    **dict.fromkeys(("c", "c++"), r'^[ \t]*#[ \t]*include[ \t]*[<"](?P<name>[^>"\n]+)'),
}
_HERE = ("", ".", "..", "crate", "self", "super", "src")


class ImportedModule(NamedTuple):
    name: str
    at: int
    """Its place in the source."""
    is_wildcard: bool = False

    def is_within(self, package: str) -> bool:
        return self.name.startswith(package) and self.name[len(package) :][:1] in ("", ".", "/", ":", "\\")

    def is_from(self, folder: str, importer: str, own: Sequence[str] = ()) -> bool:
        """Whether it leads into the project's folder of that name, from outside: by an alias, a path or dots.

        `own` has the names by which the project's code is imported, such as its Go module.
        """
        name = self.name
        if language_of(importer) in ("typescript", "javascript"):
            if name.startswith("."):
                name = posixpath.normpath(posixpath.join(posixpath.dirname(importer), name))
            elif not name.startswith(("@/", "~", "#", "$", "src/", folder, f"@{folder}")):
                return False  # a package, such as `@angular/core`
        elif language_of(importer) == "go" and own:
            name = next((name.removeprefix(module) for module in own if name.startswith(f"{module}/")), "")
        else:
            name = name if "/" in name else re.sub(r"\.|::|\\", "/", name)
            top = re.sub(r"^(?:com|org|net|io|dev)/", "", name).partition("/")[0].lower()
            near = (*_HERE, *importer.lower().split("/")[:-1], *map(str.lower, own))
            if top not in near and not f"{name}/".startswith(folder):
                return False  # a package, such as `google.api`
        return f"/{folder}" in f"/{name.lstrip('@~#$')}/" and f"/{folder}" not in f"/{importer}"


@lru_cache(maxsize=512)
def imports_in(source: str, language: str) -> list[ImportedModule]:
    if language not in _STATEMENTS:
        return []
    layers = layers_of(source, language)
    statements = re.finditer(_STATEMENTS[language], layers.uncommented, re.MULTILINE)
    return [
        module
        for statement in statements
        if layers.code.startswith(statement[0][: len(statement[0]) - len(statement[0].lstrip()) + 3], statement.start())
        for module in _modules(statement, language)
    ]


def _modules(statement: re.Match[str], language: str) -> Iterator[ImportedModule]:
    parts = statement.groupdict()
    if parts.get("list") is None:
        if parts["name"]:
            yield ImportedModule(parts["name"], statement.start("name"), bool(parts.get("all")))
    elif language == "go":
        for found in re.finditer(r'(\.[ \t]+)?"([^"\n]+)"', parts["list"]):
            yield ImportedModule(found[2], statement.start("list") + found.start(), bool(found[1]))
    else:
        for found in re.finditer(r"([\w.]+)(?:\s+as\s+\w+)?", parts["list"]):
            name = f"{parts['name'].removesuffix('.')}.{found[1]}" if parts["name"] else found[1]
            yield ImportedModule(name, statement.start("list") + found.start())
