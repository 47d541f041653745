"""When something is called for: at a moment of the work, or by a change to certain paths.

A phrase is read by its key word, and all its other words must be ones that hold in any work.
"""

import re

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.reading.markup import SPAN, fits, has, without

FINISH = "finish"
CHANGING = r"(?:chang|modify|modifi|edit|updat|touch|writ|alter|work(?:ing)? (?:on|in|with))(?:e[ds]?|ing)?"

_KEY_WORDS = {
    r"commit(?:s|ting|ted)?|check(?:ing)? in": "git commit",
    r"push(?:es|ing|ed)?": "git push",
    r"merg(?:e|ed|ing)": "gh pr merge",
    r"prs?|pull[- ]requests?|submit(?:ting)?|submission|review": "gh pr create",
    r"done|finish(?:ing|ed)?|complet(?:e|ed|ing|ion)|ready|hand(?:ing)?(?:-?off|-?over)?|ending|conclud(?:e|ing)"
    r"|finali[sz](?:e|ing)|deliver(?:ing|y)?|final (?:response|answer|reply|summary)|success|yielding": FINISH,
}
_ANY_WORK = (
    r"a|an|the|each|every|any|all|your|you|you're|are|is|be|can|it|it's|as|for|to|of|that|this|up|off|over|back|new"
    r"|code|changes?|work|tasks?|turn|session|edits?|anything|something|implementation|feature|fix|branch|patch|user"
    r"|git|github|remote|origin|considered|control|them|ever|single|first|locally"
    r"|(?:open|creat|mak|rais|send|updat|request|ask|say|tell|consider|declar|mark|call|claim|report|propos)(?:e|ing)?"
)
_ENDINGS = {"python": "*.py", "rust": "*.rs", "go": "*.go", "typescript": "*.ts, *.tsx", "swift": "*.swift"}
_ENDINGS |= {"proto": "*.proto", "protobuf": "*.proto", "kotlin": "*.kt", "java": "*.java", "dart": "*.dart"}
_ENDINGS |= {"markdown": "*.md", "prisma": "*.prisma", "ruby": "*.rb", "terraform": "*.tf", "ts": "*.ts, *.tsx"}
_ENDINGS |= dict.fromkeys(("js", "javascript"), "*.js, *.jsx")


def moment_of(act: str) -> str | None:
    """Of what follows "before", as in "claiming that a branch is ready"."""
    if not fits(rf"(?:(?:{'|'.join(_KEY_WORDS)}|{_ANY_WORK})(?: |$))++", act):
        return None
    return next((moment for words, moment in _KEY_WORDS.items() if has(words, act)), None)


def paths_in(listed: str) -> tuple[list[str], bool]:
    """The globs that a list of things to change names, and whether those are all of it. Each is occasion enough."""
    listed = without(r" in any (?:module|package|crate|folder)$", listed)
    # In "the schema (`db/schema.sql`)" the path says what the name means; in "`cmd/` (commands)" the reverse.
    listed = re.sub(rf"(?<=`) \([^()`]*\)|(?:[\w-]+ )+\(((?:{SPAN}(?:, | or | and )?)+)\)", r"\1", listed)
    members = subjects.members(listed)
    found = [_path(member) for member in members]
    # "`a.ts` or `b.ts` in the old app" narrows both.
    if members and not found[-1] and re.match(rf"(?i){SPAN} (?:{subjects.NARROWING})\b", members[-1]):
        return [], False
    return [path for path in found if path], all(found)


def _path(member: str) -> str | None:
    name = without(r"^(?:(?:any|a|an|the|all|new) )+| (?:code|files?|sources?|definitions|schemas?)$", member)
    return subjects.path(member) or _ENDINGS.get(name.lower()) or (subjects.path(name) if "`" in name else None)
