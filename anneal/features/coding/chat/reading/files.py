"""Bans on what is done with files, tests and dependencies."""

import re

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.kinds import ANY, THE_TESTS
from anneal.features.coding.chat.reading.markup import fits, has, unquoted, without

_LOCKS = ("*.lock", "package-lock.json", "pnpm-lock.yaml")
_KINDS = {"edit": "protect", "hand-edit": "generated", "commit": "never_commit", "read": "never_read"}
_KINDS |= {"create": "never_create", "leave": "leave_no"}
_OLD = r"(?:existing|old|past|previous|applied|already[- ]\w+|committed|merged|shipped|historical)"
_MADE = r"(?:(?:auto-?|machine-)?generated|compiled|built|build)"


def banned(verb: str, thing: str) -> list[ChatCheck]:
    return _tests(verb, thing) or _dependencies(verb, thing) or _paths(verb, thing)


def _tests(verb: str, thing: str) -> list[ChatCheck]:
    if verb in ("use", "add", "leave", "commit") and fits(r"(?:skipped|focused|disabled) tests", thing):
        verb, thing = "skip", "tests"
    if not fits(
        r"(?:(?:a|an|any|the|existing|failing|broken|flaky|unit) )*tests?(?: cases?| files?)?(?: that fails?)?", thing
    ):
        return []
    kind = {"skip": "never_skip_tests", "disable": "never_skip_tests", "delete": "keep_tests"}.get(verb)
    return [ChatCheck(kind, THE_TESTS)] if kind else []


def _dependencies(verb: str, thing: str) -> list[ChatCheck]:
    if verb not in ("add", "install", "use"):
        return []
    some = r"(?:(?:a|an|any|new|additional|extra|more|external|third[- ]party|npm|python|other) )*"
    if fits(rf"{some}(?:dependenc(?:y|ies)|deps|packages?|librar(?:y|ies)|crates?|gems?)", thing):
        is_new = (
            verb == "add"
            or (verb == "install" and not has("dependenc\\w+|deps", thing))
            or has("new|additional|extra|external|third[- ]party", thing)
        )
        return [ChatCheck("never_dependency", ANY)] if is_new else []
    found = fits(r"(?:the )?(\S+)( package| library| as a dependency)?", thing)
    name = found and (verb == "install" or found[2]) and verb != "use" and unquoted(found[1])
    return [ChatCheck("never_dependency", name)] if name and fits(r"[@\w][\w./-]*", name) else []


def _paths(verb: str, thing: str) -> list[ChatCheck]:
    if verb == "add" and (
        fits(r".* files?", thing) or fits(r"[\w.-]+\.(?:md|ts|js|json|py|txt|ya?ml)", unquoted(thing) or "")
    ):
        verb = "create"
    if not (kind := _KINDS.get(verb)):
        return []
    if kind == "never_commit" and fits(r"(?:any |real )?(?:secrets?|credentials|api keys|private keys)", thing):
        return [ChatCheck("never_construct", "secret")]
    if kind == "never_commit" and fits(r"env(?:ironment)? files(?: with (?:real )?(?:credentials|secrets))?", thing):
        return [ChatCheck(kind, ".env")]
    top = fits(r"(?:new )?(.+) (?:in|at) the (?:repo(?:sitory)?|project) root", thing)
    if top and kind == "never_create" and (glob := subjects.path(top[1])) and "/" not in glob:
        return [ChatCheck(kind, glob, "*/*")]
    made = fits(r"(?:the |any )?(?:auto-?)?generated (?:files?|(proto(?:buf)?|grpc) (?:files?|code|stubs))", thing)
    if made and kind in ("protect", "generated"):
        return [ChatCheck("never_edit_generated", "protobuf" if made[1] else ANY)]
    name = without(rf"\b(?:{_OLD}|{_MADE}|vendored|new|an?) (?!(?:folder|dir))", thing)
    name = without(r"^(?:the )?(?:migrations?(?: files?)?|output|artifacts|types) (?=(?:in|under) )", name)
    if fits(r"(?:the |any )?lock ?files?", name) and verb != "commit":
        paths = list(_LOCKS)
    elif (fits(r"(?:the |any )?migrations?(?: files?)?", name) and name.lower() != "migrations") or fits(
        rf".*{_OLD} migrations", thing
    ):
        paths = ["migrations/"]
    else:
        paths = [found] if (found := subjects.path(name)) else []
    if kind == "protect" and has(_OLD, thing):
        kind = "only_new"
    elif kind == "protect" and (
        has(_MADE, thing)
        or any(
            re.search(
                r"\block\b|lockb$|go\.sum|generated|(?<![a-z])(?:gen|dist|build|out|target|pb|snap|snapshots"
                r"|node_modules)(?![a-z])",
                path,
            )
            for path in paths
        )
    ):
        kind = "generated"
    elif kind == "never_commit" and has(f"{_OLD}|new", thing):
        return []
    return [ChatCheck(kind, path) for path in paths]
