"""Objections to a model's check: it names what the sentence does not, or it stops ordinary work."""

import re
from collections.abc import Iterator
from dataclasses import replace

from anneal.errors import InputError
from anneal.features.coding.chat.checks import ChatCheck, patch_of
from anneal.features.coding.chat.kinds import ANY, ATTRIBUTION, CONSTRUCTS, CONVENTIONAL, EMOJI, FAMILIES, SIGN_OFF
from anneal.features.coding.chat.subjects import as_typed
from anneal.govern.replay import run_examples
from anneal.learn.model.objections import Objection, doubt
from anneal.services.settings import ChatSettings

_FIXED = (*FAMILIES, *CONSTRUCTS, ANY, ATTRIBUTION, CONVENTIONAL, EMOJI, SIGN_OFF, "bare", "protobuf")
_PATTERNS = ("never_add", "never_match", "new_files_have", "never_say", "message_like")
_ON_COMMANDS = {"never_run", "ask_first", "only_through", "always_pass", "only_on", "only_on_branch", "passes"}
_ON_COMMANDS |= {"run_first", "run_after", "run_before"}
# Words that a command or a path has, and that people leave out or say otherwise.
_IMPLIED = {
    **dict.fromkeys(("git", "gh", "pr", "create", "run"), ""),
    "md": "markdown",
    "py": "python",
    "ts": "typescript",
    "js": "javascript",
    "rs": "rust",
    "rb": "ruby",
    "tsx": "typescript",
    "jsx": "javascript",
    "yml": "yaml",
    "master": "main",
    "rm": "delet",
    "tmp": "temp",
}
_COMMANDS: tuple[str, ...] = (
    "ls -la",
    "cd src",
    "cat README.md",
    "grep -rn name src",
    "mkdir out",
    "rm out/a.txt",
    "echo done",
)
_COMMANDS += ("git status", "git diff", "git log", "git add src/app.py", "git switch -c fix/typo", "git pull")
_COMMANDS += ("git commit -m 'Fix a typo'", "git push origin fix/typo", "gh pr view", "docker ps", "make test")
_COMMANDS += ("npm test", "pnpm test", "yarn test", "pytest", "uv run pytest", "python app.py", "cargo test", "go test")
_PATHS = ("README.md", "src/app.py", "src/index.ts", "tests/test_app.py", "docs/guide.md", "main.go", "src/lib.rs")
_CODE = (
    "import os\n\n\ndef total(items: list[int]) -> int:\n    # Nothing adds up to 0.\n    return sum(items)\n",
    'import { a } from "a";\nexport function f(x: number) {\n  const y = x + 1;\n  if (y === 2) return "two";\n}\n',
)
_INNOCENT = {
    **dict.fromkeys(("never_run", "ask_first", "only_through", "always_pass"), _COMMANDS),
    **dict.fromkeys(("protect", "generated", "ask_edit", "never_read", "never_create", "leave_no"), _PATHS),
    **dict.fromkeys(("never_add", "never_match", "never_code", "never_comment"), _CODE),
    "never_say": ("I changed the function, and the tests pass. Is there anything else?",),
}


def objections(check: ChatCheck, sentence: str, chat: ChatSettings) -> Iterator[Objection]:
    yield from _ungrounded(check, sentence)
    for sample in _INNOCENT.get(check.kind, ()):
        if _stops(check, sample, chat):
            text = f"It would also stop this ordinary work: {sample!r}. Narrow it, or decline the sentence."
            # "Never commit unless asked" does mean an ordinary commit, but "no git rebase" does not mean all of git.
            names_it = check.kind not in _PATTERNS and _is_named_whole(check.subject, sentence)
            yield doubt(text) if names_it else Objection(text)
            return


def _ungrounded(check: ChatCheck, sentence: str) -> Iterator[Objection]:
    if check.kind == "passes" and check.subject not in re.findall(r"`([^`]+)`", sentence):
        yield Objection("It would run a command that the sentence does not give in backticks.")
    if check.kind in _ON_COMMANDS and (typed := as_typed(check.subject)) != check.subject:
        yield Objection(f"The capitals are for stress, and no such command would be seen. Write {typed!r}.")
    if check.kind == "judged" or check.subject in _FIXED:
        return
    if check.kind in _PATTERNS:
        literals = _words(re.sub(r"\\[a-zA-Z]|\(\?\w+\)|\[[^\]]*\]|\{[\d,]*\}", " ", check.subject))
        if literals and not any(_is_in(word, sentence) for word in literals):
            text = "No word of the pattern is in the sentence."
            # A sentence may describe code, such as "no class components", in other words than the code's.
            yield doubt(text) if check.kind in ("never_match", "new_files_have") else Objection(text)
        return
    also = check.other if check.kind in ("never_run", "only_through", "always_pass", "only_on") else ""
    if missing := [word for word in _words(f"{check.subject} {also}") if not _is_in(word, sentence)]:
        yield Objection(f"The sentence does not say {missing[0]!r}. Use its own words, or decline it.")


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+|[^\W\x00-\x7f]", text.lower())


def _is_in(word: str, sentence: str) -> bool:
    """ "Force-pushing" has `force` and `push`, and "rebasing" has `rebase`."""
    said = _words(sentence)
    stems = [word.removesuffix("s").removesuffix("e")] if len(word) > 3 and not word.isdigit() else []
    stems += [_IMPLIED[word]] if word in _IMPLIED else []
    return word in said or any(each.startswith(stem) for stem in stems for each in said)


def _is_named_whole(subject: str, sentence: str) -> bool:
    """Whether the subject is more than the start of something longer in the sentence."""
    if not _words(subject):
        return False
    spans = re.findall(r"`([^`]+)`", sentence)
    if subject in spans:
        return True
    is_cut_short = any(span.startswith(subject.rstrip("*")) for span in spans)
    return subject not in ("git", "gh") and not is_cut_short and _is_in(_words(subject)[-1], sentence)


def _stops(check: ChatCheck, sample: str, chat: ChatSettings) -> bool:
    try:
        patch = patch_of(replace(check, good=sample), chat)
    except InputError:
        return False
    allowed = [example for example in patch.to_data().get("examples", ()) if example["expect"] == "allow"]
    return bool(run_examples(patch.changed(examples=allowed), None))
