"""Checks on which files the agent reads, makes and changes, manifests among them."""

import posixpath

from anneal.errors import InputError
from anneal.features.coding.calls import EDITORS
from anneal.features.coding.chat.bodies.parts import (
    Builder,
    PatchBody,
    at_finish,
    command_of,
    file_among,
    in_project,
    inside_project,
    literal,
    occasion_of,
    on_argument,
    paths_meant,
    within,
)
from anneal.features.coding.chat.chat_check import ChatCheck, path_like
from anneal.features.coding.chat.kinds import ANY
from anneal.features.coding.checking.generated import PROTOBUF
from anneal.features.coding.checking.languages import SOURCE, TESTS
from anneal.features.coding.checking.manifests import package_name
from anneal.services.settings import ChatSettings

_UNRELATED = "unrelated"
_AT_FINISH = {
    "leave_no": ("created", "Remove these files."),
    "unchanged": ("changed", "Undo your change."),
    "unaltered": ("altered_files", "Restore these files, and put your change in a new one."),
}


def _samples(check: ChatCheck) -> tuple[str, str]:
    return check.bad or path_like(inside_project(check.subject)), check.good or _UNRELATED


def _edits(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    subject = literal(inside_project(check.subject))
    by_shell = "edits_by_hand" if check.kind == "generated" else "writes"
    tests = (("glob", "args.file_path"), ("glob", "args.notebook_path"), (by_shell, command_of(chat)))
    when = " or ".join(on_argument(*test, subject) for test in tests)
    generator = f"`{check.other}`" if check.other else "its generator"
    advice = {
        "protect": "Leave it as it is, and tell the user if the task needs it changed.",
        "generated": f"Change what it is generated from, and run {generator}.",
    }
    failing, passing = ({"tool": "Edit", "args": {"file_path": path}} for path in _samples(check))
    return PatchBody({"tool": [chat.tool, *EDITORS]}, when, failing, passing, advice.get(check.kind, ""))


def _never_edit_generated(check: ChatCheck, _: ChatSettings) -> PatchBody:
    if check.subject not in (ANY, "protobuf"):
        raise InputError(f"{check.subject!r} is neither {ANY} nor protobuf")
    where = within("*" if check.subject == ANY else PROTOBUF, check)
    when = f"any(among(path, {literal(where)}) for path in context.project.hand_edited_files)"
    path = file_among(within("*", check))
    path = path if check.subject == ANY else posixpath.join(posixpath.dirname(path), "api.pb.go")
    call = {"tool": "Edit", "args": {"file_path": path}}
    bad, good = (call | in_project({"hand_edited_files": paths}) for paths in ([path], []))
    return PatchBody(
        {"tool": list(EDITORS)}, when, bad, good, "Change what it is generated from, and run its generator."
    )


def _only_new(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    path = path_like(inside_project(check.subject))
    call = {"tool": "Write", "args": {"file_path": path}}
    bad, good = (call | in_project({"overwritten_files": paths}) for paths in ([path], []))
    when = f"glob(context.project.overwritten_files, {literal(check.subject)})"
    return PatchBody({"tool": [chat.tool, *EDITORS]}, when, bad, good, "Put your change in a new file.")


def _never_read(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    where = literal(paths_meant(check))
    tests = (("among", "args.file_path"), ("among", "args.path"), ("reads", command_of(chat)))
    when = " or ".join(on_argument(*test, where) for test in tests)
    bad, good = ({"tool": "Read", "args": {"file_path": path}} for path in (path_like(check.subject), _UNRELATED))
    advice = "Go on without it, or ask the user for what you need."
    return PatchBody({"tool": [chat.tool, "Read", "Grep"]}, when, bad, good, advice)


def _none_like(check: ChatCheck, _: ChatSettings) -> PatchBody:
    (fact, advice), (bad, good) = _AT_FINISH[check.kind], _samples(check)
    when = f"glob(context.project.{fact}, {literal(inside_project(check.subject))})"
    return at_finish(when, {fact: [bad]}, {fact: [good]}, advice)


def _never_create(check: ChatCheck, _: ChatSettings) -> PatchBody:
    when = f"any(among(path, {literal(paths_meant(check))}) for path in context.project.new_files)"
    bad, good = ({"new_files": [path]} for path in _samples(check))
    return at_finish(when, bad, good, "Remove these files, unless the user has asked for them: then say so.")


def _must_exist(check: ChatCheck, _: ChatSettings) -> PatchBody:
    when = f"not glob(context.project.files, {literal(inside_project(check.subject))})"
    bad, good = check.bad or _UNRELATED, check.good or path_like(check.subject)
    return at_finish(when, {"files": [bad]}, {"files": [good]}, "It is missing.")


def _change_with(check: ChatCheck, _: ChatSettings) -> PatchBody:
    when, cause = occasion_of(check, check.other or f"{SOURCE}, not {TESTS}")
    when += f" and not glob(context.project.differing, {literal(inside_project(check.subject))})"
    changed = cause.get("changed", [])
    bad, good = (cause | {"differing": changed + more} for more in ([], [path_like(check.subject)]))
    return at_finish(when, bad, good, f"Update {check.subject} for your change to these files.")


def _dependency(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    is_any = check.subject == ANY
    name = "left-pad" if is_any else package_name(check.subject)
    if check.kind == "same_dependencies":
        found = "context.project.new_dependencies"
        tests = [] if is_any else [f"package.name == {literal(name)}"]
        tests += [f"among(package.path, {literal(check.within)})"] if check.within else []
        when = f"any({' and '.join(tests)} for package in {found})" if tests else f"len({found}) > 0"
        manifest = file_among(check.within) if check.within else "package.json"
        bad, good = ({"new_dependencies": each} for each in ([{"path": manifest, "name": name}], []))
        return at_finish(when, bad, good, "Remove these dependencies, and use what the project has.")
    found = "context.project.incoming_dependencies"
    when = on_argument("adds_package", command_of(chat), literal("*" if is_any else check.subject)) + " or "
    when += f"len({found}) > 0" if is_any else f"{literal(name)} in {found}"
    lines = (f"npm install {name if is_any else check.subject}", "npm install")
    failing, passing = ({"tool": chat.tool, "args": {chat.argument: line}} for line in lines)
    advice = "Use what the project has, or tell the user what you need." if check.kind == "never_dependency" else ""
    return PatchBody({"tool": [chat.tool, *EDITORS[:3]]}, when, failing, passing, advice)


BUILDERS: dict[str, Builder] = {
    **dict.fromkeys(("protect", "generated", "ask_edit"), _edits),
    **dict.fromkeys(_AT_FINISH, _none_like),
    **dict.fromkeys(("ask_dependency", "never_dependency", "same_dependencies"), _dependency),
    "never_edit_generated": _never_edit_generated,
    "only_new": _only_new,
    "never_read": _never_read,
    "never_create": _never_create,
    "must_exist": _must_exist,
    "change_with": _change_with,
}
