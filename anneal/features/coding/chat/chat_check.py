"""One atomic rule, as a form or a model has read it: what makes it the same as another, and what opposes it."""

import re
from dataclasses import dataclass
from hashlib import blake2b

from anneal.features.coding.chat.kinds import ANY, SIGN_OFF
from anneal.features.coding.checking.languages import members
from anneal.features.coding.checking.usage import runs_rival, runs_without, sample_install
from anneal.features.coding.functions import glob, runs

_ON_CODE = ("never_code", "never_match", "never_comment", "never_use", "never_construct")
_LIMITS = ("max_lines", "max_width", "message_length", "branch_prefix")
# Two checks of one of these kinds are two rules where `other` differs. Elsewhere the later is a new version.
_TOLD_APART_BY_OTHER = (
    "new_files_have",
    *("never_add", "always_pass", "run_before", "run_after", "change_with", "message_without", "message_like"),
    "read_first",
    *_ON_CODE,
    *_LIMITS,
)
# The kinds that a `permit` of paths or branches lifts, by what it permits doing. Leave to edit is no leave to commit.
_LIFTED = {
    "": ("protect", "unchanged", "generated", "ask_edit", "only_new", "unaltered"),
    "read": ("never_read",),
    "create": ("never_create", "leave_no"),
    "commit": ("never_commit", "uncommitted", "never_commit_on"),
    "push": ("never_push",),
    "force-push": ("never_force_push",),
    "skip": ("never_skip_tests",),
    "delete": ("keep_tests",),
    "add": ("ask_dependency", "never_dependency", "same_dependencies"),
}
# Each group is one answer to a question, so a rule takes the place of one from another group on the same subject.
_ALTERNATIVES = (
    (("protect", "unchanged"), ("generated",), ("ask_edit",), ("only_new", "unaltered")),
    (("never_dependency", "same_dependencies"), ("ask_dependency",)),
    (("never_run",), ("only_on",)),
)


@dataclass(frozen=True, slots=True)
class ChatCheck:
    kind: str
    subject: str
    other: str = ""
    words: str = ""
    """What the person said."""
    bad: str = ""
    """A command, path or text that must fail. Where it is empty, one is made from the subject."""
    good: str = ""
    topic: str = ""
    """For a figure in replies: what it is about. A later figure on the same topic takes its place."""
    within: str = ""
    """For a rule on code: a list of globs. Only files that match one of them are meant, whatever `other` says."""

    @property
    def id(self) -> str:
        """The same for a rule however it is phrased, so that a repetition finds it."""
        about = self.topic or self.subject
        if self.kind in ("never_add", "never_say"):  # the ban of a whole word is a new version of the ban of its text
            about = re.sub(r"^(\(\?i\))?\\b|(?<!\\)\\b$", r"\1", about)
        is_told_apart = self.kind in _TOLD_APART_BY_OTHER or (self.kind == "permit" and self.other in _LIFTED)
        identity = [self.kind, about.casefold() if self.kind == "hint" else about, self.other if is_told_apart else ""]
        identity += [self.within] if self.within else []
        slug = "-".join(re.findall("[a-z0-9]+", f"{self.kind} {about}".lower()))[:40].rstrip("-")
        return f"{slug}-{blake2b(ascii(identity).encode(), digest_size=3).hexdigest()}"

    def opposes(self, earlier: "ChatCheck") -> bool:
        """Whether the two cannot both be meant, so that this one takes the earlier one's place."""
        if self.id == earlier.id or (self.within != earlier.within and self.kind != "permit"):
            return False
        return _replaces(self, earlier) or _forbids(self, earlier) or _forbids(earlier, self)


def _replaces(check: ChatCheck, earlier: ChatCheck) -> bool:
    if check.kind == earlier.kind:
        return check.kind in _LIMITS and check.other == earlier.other
    if earlier.kind == "never_add" and check.kind in _ON_CODE and not earlier.other:
        return earlier.words == check.words and earlier.bad in (check.subject, check.subject.removesuffix(" type"))
    return check.subject == earlier.subject and any(
        sum(check.kind in group or earlier.kind in group for group in groups) == 2 for groups in _ALTERNATIVES
    )


def _forbids(check: ChatCheck, other: ChatCheck) -> bool:
    """Whether the check refuses the very thing that `other` asks for or allows."""
    if other.kind == "permit":
        return _is_lifted(check, other)
    match check.kind, other.kind:
        case ("leave_no" | "never_create", "must_exist") | ("protect" | "unchanged", "change_with"):
            return glob(path_like(other.subject), check.subject) is True
        case "message_without", "message_like":
            return other.subject == SIGN_OFF and check.subject.lower().startswith("signed-off-by")
        case "never_run", "always_pass":  # to ban the command itself is to leave the option moot
            return runs(_wanted(other), check.subject) is True and runs(other.subject, check.subject) is not True
        case "only_manager", kind if kind != "ask_first":
            return runs_rival(_wanted(other), check.subject) is True
        case "never_run", _:
            command = _wanted(other)
            is_a_way_round = any(runs(command, way) is True for way in ways_round(check))
            return runs(command, check.subject) is True and not is_a_way_round
    return False


def _wanted(check: ChatCheck) -> str:
    """The command that a check asks for, or allows."""
    match check.kind:
        case "never_run" | "only_through":
            return check.other
        case "only_manager":
            return sample_install(check.subject)
        case "always_pass":
            return f"{check.subject} {check.other}"
        case "run_first" | "run_before" | "run_after" | "passes" | "ask_first":
            return check.subject
    return ""


def _is_lifted(check: ChatCheck, permit: ChatCheck) -> bool:
    allowed = permit.subject
    if check.kind in _LIFTED.get(permit.other, ()):
        if permit.other in ("skip", "delete", "add"):
            return allowed in (check.subject, ANY)
        is_on_branches = check.kind in ("never_commit_on", "never_push", "never_force_push")
        patterns = members(check.subject) if is_on_branches else [check.subject]
        return any(glob(path_like(allowed), pattern) is True for pattern in patterns)
    if permit.other:
        return False
    match check.kind:
        case "never_run" | "ask_first" | "only_on":
            return True in (runs(allowed, check.subject), runs(check.subject, allowed))
        case "only_through":
            return runs_without(allowed, check.subject, check.other) is True
        case "only_manager":
            return runs_rival(allowed if " " in allowed else sample_install(allowed), check.subject) is True
        case "never_add" | "never_say":
            return allowed == check.bad
        case kind if kind in (*_ON_CODE, "never_call", "never_import", "message_without"):
            return _bare(allowed) == _bare(check.subject)
    return False


def _bare(words: str) -> str:
    return words.lower().removesuffix("()").removesuffix(" type").removesuffix("s")


def ways_round(check: ChatCheck) -> list[str]:
    """What is wanted may itself run what is not: `uv run python` runs `python`."""
    # `uv run pip` is still pip, and not what "use uv" means.
    if check.subject.startswith("pip") and runs(check.other, check.subject) is not True:
        return []
    ways = [check.other, f"{check.other} run {check.subject}", f"{check.other} {check.subject}"] if check.other else []
    return [way for way in ways if runs(way, check.subject) is True][:1]


def path_like(pattern: str) -> str:
    """A path that the glob matches."""
    path = re.sub(r"\*+|\?", "x", pattern)
    return f"{path}x" if pattern.endswith("/") else path
