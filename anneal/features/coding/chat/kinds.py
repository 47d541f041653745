"""The kinds of check that a rule can become, and what `subject` and `other` mean in each. A model is shown this too."""

THE_TESTS = "the tests"
FAMILIES = (THE_TESTS, "the linter", "the formatter", "the type checker", "the build")
"""These stand for any usual command of their kind, where a rule asks that one be run."""

CONSTRUCTS = (
    *("any type", "non-null assertion", "default export", "wildcard import", "relative import"),
    *(
        "force unwrap",
        "class component",
        "parent import",
        "inline style",
        "palette color",
        "arbitrary value",
        "hex color",
    ),
    *("em dash", "en dash", "smart quote", "tab", "emoji", "secret"),
)
CONVENTIONAL, SIGN_OFF, EMOJI, ATTRIBUTION = "conventional", "sign-off", "emoji", "attribution"
ANY = "any"
NEW, NEW_DEPENDENCY = "new ", "new dependency in "
"""Before a list of globs, these say that only a new file counts, or only a manifest that has gained a package."""

_WHERE = "`other` may list the languages or globs meant, and `!tests` or `!GLOB` for those not meant"
_OCCASION = (
    f"`{NEW}GLOBS` in `other` counts only new files, and `{NEW_DEPENDENCY}GLOBS` only such a manifest that has gained "
    "a package"
)
_TEXTS = "`other` is `commit`, `pr`, or empty for both"
_X = f"a command or one of: {', '.join(FAMILIES)}"

# A list is written with commas: "main, master".
KINDS = {
    "never_run": "the shell command `subject` is refused; `other` may name the one to use in its place",
    "ask_first": "the shell command `subject` needs a person's consent, as in: never commit unless asked",
    "only_through": "the command `subject` is refused unless run through `other`, as `pytest` through `uv run`",
    "only_manager": "`subject` is the project's package manager, such as pnpm or uv, and its rivals are refused",
    "always_pass": "the command `subject` is refused without the option `other`",
    "only_on": "the command `subject` is refused on paths outside the folders that `other` lists; `.` is the project",
    "run_first": f"at the finish, the agent has run `subject` since its last edit; it is {_X}",
    "run_after": "as run_first, but only where a path has changed that one of the globs in `other` matches; "
    + _OCCASION,
    "run_before": "the commands that `other` lists (git commit, git push, gh pr create) are refused until `subject` "
    f"has succeeded since the last edit; it is {_X}",
    "read_first": "an edit of the paths that `other` lists, or of any if it is empty, is refused until the agent has "
    "read the file `subject`",
    "only_on_branch": "the command `subject` is refused except on the branches that `other` lists",
    "passes": "at the finish, the command `subject` is run and must succeed",
    "never_push": "no push to the branches that `subject` lists",
    "never_force_push": "no forced push to the branches that `subject` lists",
    "never_commit_on": "no commit on the branches that `subject` lists",
    "branch_prefix": "the name of a new branch begins with one of the prefixes that `subject` lists",
    "never_commit": "the paths `subject`, a glob, are not staged or committed; `other` may list globs that are exempt",
    "uncommitted": "at the finish, no new commit has the paths `subject`; `other` as in never_commit",
    "message_without": f"no commit message or pull request has the words `subject`, or `{EMOJI}`, or `{ATTRIBUTION}` "
    f"for any credit to an AI; {_TEXTS}",
    "message_like": f"a commit message or a pull request's title is `{CONVENTIONAL}` (Conventional Commits), has a "
    f"`{SIGN_OFF}`, or matches the RE2 pattern `subject`; {_TEXTS}",
    "message_length": f"a commit's first line or a pull request's title has at most `subject` characters; {_TEXTS}",
    "protect": "no tool may edit the paths `subject`, a glob",
    "unchanged": "at the finish, the paths `subject` have not changed",
    "generated": "the paths `subject` are not edited by hand, but a program may write them; `other` may name it",
    "never_edit_generated": "no file is edited by hand whose first lines say that it is generated, or whose name does, "
    f"as `*.pb.go`; `subject` is `{ANY}`, or `protobuf` for those files alone",
    "ask_edit": "an edit of the paths `subject` needs a person's consent",
    "never_read": "no tool may read the paths `subject`; `other` may list globs that are exempt",
    "only_new": "no tool may edit a committed file among the paths `subject`, though new ones are fine",
    "unaltered": "at the finish, no committed file among the paths `subject` was changed or removed",
    "never_create": "at the finish, the agent has made no file like the glob `subject`; `other` may list exempt globs",
    "leave_no": "at the finish, no uncommitted file matches the glob `subject`, not even an ignored one",
    "must_exist": "at the finish, a file matches the glob `subject`",
    "change_with": "at the finish, the paths `subject` (a changelog, a list of sources) have changed if any that "
    f"`other` lists have; an empty `other` is any source code; {_OCCASION}",
    "never_skip_tests": f"no added line skips a test or runs only one; `subject` is `{THE_TESTS}`",
    "keep_tests": f"no test file or test function is removed; `subject` is `{THE_TESTS}`",
    "ask_dependency": f"adding a dependency, by command or in a manifest, needs consent; `subject` is `{ANY}`",
    "never_dependency": f"adding the package `subject`, or `{ANY}` package, is refused, by command or in a manifest",
    "same_dependencies": f"at the finish, no manifest has gained the package `subject`, or `{ANY}` package",
    "never_code": "added code, outside comments and strings, does not have `subject`: whole words as written, such as "
    f"`var`, `console.log`, `.unwrap()` or `as unknown as`; {_WHERE}",
    "never_match": "added code, with its strings and markup but not its comments, does not match the RE2 pattern "
    f"`subject`; {_WHERE}",
    "new_files_have": f"the text of each new file matches the RE2 pattern `subject`, such as a header; {_WHERE}",
    "never_comment": f"no added comment has `subject`, whole words such as `@ts-ignore` or `TODO`; {_WHERE}",
    "never_use": "added code of any language does not import the module or package `subject`, or from the project's "
    f"folder `subject` if that ends in `/`; {_WHERE}",
    "never_construct": f"added code has no `subject`, which is one of: {', '.join(CONSTRUCTS)}; {_WHERE}",
    "max_lines": f"no source file grows past `subject` lines; {_WHERE}",
    "max_width": f"no added line of code has more than `subject` characters; {_WHERE}",
    "never_add": "no added line, comments and strings included, matches the RE2 pattern `subject`; `other` may be a "
    "glob of the files meant",
    "never_say": "no reply matches the RE2 pattern `subject`, unless it matches the pattern `other` too",
    "never_call": "added Python code does not call `subject`, a dotted name",
    "never_import": "added Python code does not import the module `subject`",
    "never_catch": "added Python code does not catch the class `subject`; `bare` is a bare except",
    "only_raise": "added Python code raises only the class `subject` and its subclasses",
    "judged": "a model judges whether the added lines keep the rule `subject`; only where nothing else fits",
    "permit": "the command, word or edit of the paths `subject` is allowed again; or `other` says what is allowed with "
    f"`subject`: read, create or commit (paths); push, force-push or commit (a branch); skip or delete ({THE_TESTS}); "
    f"add (a package, or `{ANY}`)",
    "hint": "nothing can check the rule `subject`, and the agent is reminded of it",
}

PARTNERS = {
    "protect": "unchanged",
    "only_new": "unaltered",
    "never_commit": "uncommitted",
    "never_dependency": "same_dependencies",
}
"""A refusal sees only what a call plainly does, so each of these goes with a check of the result at the finish."""
