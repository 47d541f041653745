"""The packages that a project's manifests depend on."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

_JSON_TABLES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies", "require", "require-dev")
_TOML_TABLES = ("dependencies", "dev-dependencies", "build-dependencies", "packages", "dev-packages")
_TOML_GROUPS = ("optional-dependencies", "dependency-groups")

_Reader = Callable[[str], Iterable[str]]


def package_name(requirement: str) -> str:
    """The name without its version or extras, in one spelling."""
    name = re.match(r"@?[^\s@<>=!~^;\[(]*", requirement.strip())
    return re.sub("[-_.]+", "-", name[0].lower()) if name else ""


def is_manifest(path: str) -> bool:
    return _reader(path) is not None


def dependencies_in(path: str, text: str) -> set[str] | None:
    """None where the text cannot be read."""
    reader = _reader(path)
    try:
        return {name for each in reader(text) if (name := package_name(each))} if reader else set()
    except (ValueError, TypeError, AttributeError, RecursionError):
        return None


def _json(text: str) -> Iterator[str]:
    document = json.loads(text or "{}")
    for table in _JSON_TABLES:
        for name, version in document.get(table, {}).items():
            if name != "php" and not str(version).startswith("workspace:"):
                yield name


def _toml(text: str) -> Iterator[str]:
    document = tomllib.loads(text)
    tools = {
        name: table for name, table in document.get("tool", {}).items() if name in ("poetry", "uv", "pdm", "hatch")
    }
    return _tables(document | {"tool": tools})


def _tables(table: dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if key in _TOML_GROUPS or (key == "dev-dependencies" and _holds_lists(value)):
            yield from (each for group in value.values() for each in group if isinstance(each, str))
        elif key in _TOML_TABLES and (key != "packages" or isinstance(value, dict)):
            local = [name for name in value if isinstance(value, dict) and "path" in _as_table(value[name])]
            yield from (name for name in value if isinstance(name, str) and name not in ("python", *local))
        elif isinstance(value, dict):
            yield from _tables(value)


def _holds_lists(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(group, list) for group in value.values())


def _as_table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _lines(pattern: str) -> _Reader:
    return lambda text: re.findall(pattern, text, re.MULTILINE)


def _pubspec(text: str) -> Iterator[str]:
    for block in re.findall(r"^(?:dev_)?dependencies:.*\n((?:[ #].*\n?|\n)*)", text, re.MULTILINE):
        yield from re.findall(r"^  (\w+):", block, re.MULTILINE)


def _setup(text: str) -> Iterator[str]:
    for block in re.findall(r"""install_requires\s*=\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*+)""", text):
        yield from (double or single for double, single in re.findall(r""""([^"]*)"|'([^']*)'""", block))


_REQUIREMENTS = _lines(r"^[ \t]*([A-Za-z\d][^\s#]*)")
_GRADLE = _lines(r"""^[ \t]*\w*(?:[iI]mplementation|[aA]pi|Only|kapt|ksp)[ (]+["']?(libs\.[\w.]+|[\w.-]+:[\w.-]+)""")
_READERS: dict[str, _Reader] = {
    **dict.fromkeys(("package.json", "composer.json"), _json),
    **dict.fromkeys(("pyproject.toml", "Cargo.toml", "Pipfile"), _toml),
    **dict.fromkeys(("build.gradle", "build.gradle.kts"), _GRADLE),
    "go.mod": _lines(r"^(?:require)?[ \t]+(\S+) v\S+[ \t\r]*(?://(?! indirect).*)?$"),
    "Gemfile": _lines(r"""^[ \t]*gem[ (]+["']([^"']+)"""),
    "pom.xml": _lines(r"<dependency>(?:\s*<groupId>[^<]*</groupId>)?\s*<artifactId>([^<]+)"),
    "mix.exs": _lines(r'\{:(\w+), *(?:"[~>=\d]|git)'),
    "Package.swift": _lines(r'\.package\([^()]*?url: *"([^"]+)'),
    "pubspec.yaml": _pubspec,
    "setup.py": _setup,
}


def _reader(path: str) -> _Reader | None:
    folder, _, name = path.rpartition("/")
    if name.endswith((".txt", ".in")) and "requirements" in (*re.split("[-_.]", name), folder.rpartition("/")[2]):
        return _REQUIREMENTS
    return _lines(r'<PackageReference\s+Include="([^"]+)') if name.endswith(".csproj") else _READERS.get(name)
