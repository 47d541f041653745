"""Narrowing a check to the part of the project that its file is for."""

import posixpath
from dataclasses import replace

from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.kinds import NEW, NEW_DEPENDENCY
from anneal.features.coding.checking.languages import members
from anneal.features.coding.rule_files.sources import RuleFile

ON_CODE = {"never_code", "never_comment", "never_use", "never_construct", "max_lines", "max_width", "never_add"}
ON_CODE |= {"never_call", "never_import", "never_catch", "only_raise", "never_match", "new_files_have"}
ON_CODE |= {"never_edit_generated"}
ON_PATHS = {"protect", "unchanged", "generated", "ask_edit", "never_read", "only_new", "unaltered", "never_create"}
ON_PATHS |= {"leave_no", "must_exist", "change_with", "never_commit", "uncommitted"}
ON_COMMANDS = {"never_run", "ask_first", "only_through", "only_manager", "always_pass", "only_on"}
_FOR_ONE_FOLDER = ON_COMMANDS | {"run_before", "passes", "never_dependency"}


def narrowed(check: ChatCheck, file: RuleFile) -> ChatCheck | None:
    """None where no check can keep to the file's folder: "use npm" in `web/` must not stop the rest of the project."""
    folder = file.folder
    globs = ", ".join(_inside(folder, glob) for glob in file.globs) or (folder and f"{folder}/**")
    if check.kind in ON_CODE and globs:
        return replace(check, within=globs)
    if check.kind in ("hint", "permit") and globs:
        text = check.subject if check.kind == "hint" else check.words
        return ChatCheck("hint", f"For {globs}: {text}", words=check.words)
    if check.kind == "read_first":
        document = posixpath.normpath(
            check.subject if check.subject.startswith(f"{folder}/") else posixpath.join(folder, check.subject)
        )
        return replace(check, subject=document, other=_each_inside(folder, check.other) if check.other else globs)
    if not folder:
        return check
    if check.kind == "same_dependencies":
        return replace(check, within=f"{folder}/**")
    if check.kind in ("change_with", "run_after") and check.other.startswith(NEW):
        start = NEW_DEPENDENCY if check.other.startswith(NEW_DEPENDENCY) else NEW
        names = [_inside(folder, name) if "/" in name else name for name in members(check.other.removeprefix(start))]
        subject = _inside(folder, check.subject) if check.kind == "change_with" else check.subject
        return replace(check, subject=subject, other=start + ", ".join(names), within=f"{folder}/**")
    if check.kind == "change_with":
        return replace(check, subject=_inside(folder, check.subject), other=_each_inside(folder, check.other or "**"))
    if check.kind in ON_PATHS:
        subject = f"{folder}/{check.subject}" if check.kind == "must_exist" else _each_inside(folder, check.subject)
        return replace(check, subject=subject, bad="", good="")
    if check.kind in ("run_first", "run_after"):
        return replace(check, kind="run_after", other=_each_inside(folder, check.other or "**"))
    is_for_repository = check.kind in ON_COMMANDS and check.subject.split()[0] in ("git", "gh", "sudo")
    return None if check.kind in _FOR_ONE_FOLDER and not is_for_repository else check


def _each_inside(folder: str, globs: str) -> str:
    return ", ".join(_inside(folder, glob.strip()) for glob in globs.split(","))


def _inside(folder: str, glob: str) -> str:
    """A bare name matches at any depth, and a path that names the folder already starts from the project's root."""
    if not folder or glob.startswith((f"{folder}/", "!", "~")):
        return glob.removeprefix("./")
    is_anchored = "/" in glob.rstrip("/") or glob == "**"
    return f"{folder}/{'' if is_anchored else '**/'}{glob.removeprefix('./').lstrip('/')}"
