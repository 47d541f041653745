"""Other ways to put a rule, each turned into the plain orders that the readers know."""

import re

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.reading.markup import SPAN, fits, has, plain, unmasked
from anneal.features.coding.chat.reading.provisos import LEAVE, PR, Provisos, peeled

_USE = r"(?:(?:always|only|must|should) )*(?:use|run|prefer|stick (?:to|with)|switch to|go with|call|import)(?: only)?"
_NOT = r"(?:rather than|instead of|in place of|over|(?:and |but )?(?:not|never))"
_BE = r"(?:is|are)(?: (?:strictly|absolutely|always|explicitly|completely))?"
_MUST_NOT = r"(?:(?:must|should|may|can) ?(?:not|never)(?: ever)? be|(?:is|are) (?:never|not) to be)"
_PASSIVE = {"edited": "edit", "changed": "edit", "modified": "edit", "touched": "edit", "hand-edited": "hand-edit"}
_PASSIVE |= {"committed": "commit", "used": "use", "run": "run", "read": "read", "skipped": "skip", "deleted": "delete"}
_PASSIVE |= {"imported": "import", "checked in": "commit", "removed": "remove", "bypassed": "bypass"}
_ACTS = r"(?:commit|push|finish|stop|merge|(?:open|create|submit) (?:a )?" + PR + r")(?: code| changes)?"
_WAYS = (
    (r"instead of (.+?),? (?:please )?(?:use|run) (.+)", r"use \2|never use \1"),
    (
        rf"({subjects.MANAGERS}|{SPAN})(?: only)?, (?:not|never) "
        rf"(?:use )?((?:(?:{subjects.MANAGERS}|{SPAN}|or|and)[,/ ]*)+)",
        r"use \1|never use \2",
    ),
    (r"direct (commit|push)e?s (to .+) are (?:forbidden|prohibited|not (?:allowed|permitted))", r"never \1 \2"),
    (r"replace (\S+) with (\S+)", r"use \2|never use \1"),
    (
        r"only (.+?) (?:when|if|after|once) (.*(?:ask|request|instruct|told|tell|approv|confirm).*)",
        r"never \1 unless \2",
    ),
    (
        r"(.+?) only (?:when|if|after|once) (.*(?:ask|request|instruct|told|tell|approv|confirm).*)",
        r"never \1 unless \2",
    ),
    (rf"only (?:use|run) ({SPAN}) (?:in|inside|on|under) (/tmp/?|{SPAN})", r"never use \1 outside \2"),
    (rf"(.+?) (?:always )?(?:requires?|needs?) (?:\w+ ){{0,2}}{LEAVE}(?: first)?", r"ask before \1"),
    (
        rf"(?:do not|never) ({_ACTS}(?: or {_ACTS})?) without (?:first )?(?:running|passing) (.+?)(?: first)?",
        r"run \2 before \1",
    ),
    (rf"(?:do not|never) ({_ACTS}) (?:unless|until) (.+ pass(?:es)?)", r"ensure \2 before \1"),
    (
        rf"(?:do not|never) ({_ACTS}) (?:with |that (?:has|fails) )?(?:failing|broken) (tests|lint|builds?)",
        r"run \2 before \1",
    ),
    (rf"(?:do not|never) ({_ACTS}) (?:if|when|while) (.+?) (?:fails?|(?:is|are) failing)", r"run \2 before \1"),
    (r"(?:do not|never) skip (?:running )?(.+ before .+)", r"run \1"),
    (
        r"(?:do not|never) skip (?:the )?(lint(?:ing|er)|formatting|type[- ]?check(?:ing|s)?)",
        r"run \1 before finishing",
    ),
    (
        r"(?:an? |the |your )?(?:task|work|change|feature) is (?:not (?:done|complete|finished) (?:until|unless)"
        r"|(?:done|complete|finished) only (?:when|if|after)) (.+ pass(?:es)?)",
        r"ensure \1 before finishing",
    ),
    (r"(?:every|each|any) (?:change|task) must pass (.+)", r"run \1 before finishing"),
    (
        r"(?:the user|i) (?:will )?(?:handles?|do(?:es)?|makes?) (?:all )?(?:the )?(?:git )?commits",
        "ask before committing",
    ),
    (r"leave (committing|pushing|merging) to (?:me|the user)", r"ask before \1"),
    (rf"ask before \w+ changes (?:to|in) ({SPAN})", r"ask before editing \1"),
    (rf"(?:do not|never) use ({SPAN}) to (?:bypass|skip) [\w -]+ when (?:committing|pushing)", r"never use \1"),
    (r"(?:do not|never) (?:develop|code) ((?:directly )?on .+)", r"never work \1"),
    (
        r"ask before (?:a|the|any|your) change (?:touches|modifies|requires (?:modifying|changing)) (.+)",
        r"ask before editing \1",
    ),
    (r"ask before (?:any )?new ((?:\S+ )?(?:dependencies|packages))", r"ask before adding \1"),
    (rf"ask before ({SPAN}) (?:changes|edits|modifications)", r"ask before editing \1"),
    (r"(?:ask|check with me|confirm)(?: \w+){0,2} first (?:before|if you need to|to) (.+)", r"ask before \1"),
    (r"run (.+?),? and (?:make sure|ensure|verify) (?:that )?(?:it|they) pass(?:es)?( .+)", r"run \1\2"),
    (
        r"(?:all |new |your |the )*(?:code|changes|commits) (?:must|should) pass (.+?)((?: with.*?)?)((?: before .+)?)",
        r"\1 must pass\2\3",
    ),
    (r"(?:do not|never) (?:install|add) (?:\w+ )?(?:packages|dependencies) (?:with|using|via) (.+)", r"never use \1"),
    (r"(?:do not|never) install (?:with|using|via) (pip|npm|conda)(?: directly)?", r"never run \1 install"),
    (r"(?:no|never|do not) auto-?commits? (?:or|and|nor) auto-?push(?:es)?", "never commit or push unless asked"),
    (r"(?:do not|never) install (?:npm )?packages globally", "never run npm install -g"),
    (
        rf"(?:do not|never) (?:disable|suppress|silence|hide|bypass) [\w -]+ (?:with|using|via) ({SPAN}.*)",
        r"never use \1",
    ),
    (
        r"(do not|never) (edit|modify|change) (?:an? )?migrations?(?: files?)? (?:that|which|once|after) "
        r"(?:(?:it|they|has|have|is|are|was|were|been|already) )+(?:applied|merged|committed|deployed|run|shipped)",
        r"never edit existing migrations",
    ),
    (r"(?:make sure|ensure)(?: that)? (\S+) (?:is|has been) run\b(.*)", r"always run \1\2"),
    (
        rf"(?:make sure|ensure)(?: that)? [\w ]+ pass(?:es)? (?:with|using|via|by running) ({SPAN})(.*)",
        r"always run \1\2",
    ),
    (
        r"always (format|lint|test) (?:any |all |your |the )*(\w+ )?code(?: (?:that )?you (?:write|change))?",
        r"\1 after changing \2code",
    ),
    (r"(.+?) must (?:always )?be run (.+)", r"run \1 \2"),
    (
        rf"(?:the )?(?:use of )?(.+?) {_BE} (?:banned|forbidden|prohibited|disallowed|not (?:allowed|permitted))( .+)?",
        r"never \1\2",
    ),
    (r"no (.+?) (?:is |are )?(?:allowed|permitted)( .+)?", r"never \1\2"),
    (r"(?:leave|keep) (.+) (?:alone|untouched|unchanged|as (?:it )?is)", r"never edit \1"),
    (r"(?:stay out of|keep out of|hands off) (.+)", r"never edit \1"),
    (r"keep (.+) out of (?:git|version control|source control|commits|the repo(?:sitory)?)", r"never commit \1"),
    (rf"(.+?) {_BE} (?:off[- ]limits|read[- ]only|frozen)|treat (.+) as read[- ]only", r"never edit \1\2"),
    (r"no (.+) left(?: behind| around)?|leave no (.+)", r"never leave \1\2"),
    (r"no (?:direct )?(commit|push|force[- ]push)(?:e?s|t?ing)? ((?:directly )?(?:to|on) .+)", r"never \1 \2"),
    (r"no (?:manual|hand|direct)[- ](?:edits|changes|editing) (?:to|of|in) (.+)", r"never hand-edit \1"),
    (r"(?:use |write )?(?:only named exports|named exports only)|always use named exports", "no default exports"),
    (r"(?:use )?(?:only absolute imports|absolute imports only)|always use absolute imports", "no relative imports"),
    (
        r"(?:always |only )?use ((?:\S+ )?(?:" + subjects.MANAGERS + rf"|{SPAN})) (?:only|exclusively)( .+)?",
        r"only use \1\2",
    ),
)


def rephrased(clause: str, *, may_prefer: bool) -> list[str]:
    """`may_prefer` says that "prefer X over Y" is meant as a ban, as it is when said to correct an agent."""
    if moved := _without_cd(clause):
        return moved
    if found := fits(rf"(?:(?:this (?:project|repo\w*) uses)|{_USE}) (.+?),? {_NOT} (?:use |using )?(.+)", clause):
        is_firm = may_prefer or not fits("prefer .*", clause) or has(subjects.MANAGERS, found[1].strip("`"))
        if is_firm and is_general(found[1]):
            return [f"use {found[1]}", f"never use {found[2]}"]
        return [clause]
    if found := fits(rf"(.+?) {_MUST_NOT} (manually |directly )?({'|'.join(_PASSIVE)})( .+)?", clause):
        name = re.sub(r"(?i) (?:is|are) (?:auto-?)?generated and$| (?:is|are) (?:git-?)?ignored and$", "", found[1])
        hand = " by hand" if found[2] or has("(?:auto-?)?generated", found[1]) else ""
        return [f"never {_PASSIVE[found[3].lower()]} {name}{hand}{found[4] or ''}"]
    for form, orders in _WAYS:
        if found := fits(form, clause):
            return [found.expand(order) for order in orders.split("|")]
    return [clause]


def _without_cd(clause: str) -> list[str]:
    """A ban on `cd <dir> && ...` is one on that pair of commands, with the program of what is offered in its place."""
    found = fits(
        r"(?:use `(\w+) [^`]*`,? (?:not|never|instead of|rather than)|(?:do not|never) use|avoid) "
        r"`cd (?:<[^`]*>|\w*dir\w*|path|X|\.\.\.) && ?(\w[\w -]*)?(?:<[^`]*>|\.\.\.)?`",
        unmasked(clause),
    )
    if not found:
        return []
    program = (found[2] or found[1] or "").strip()
    return ["never run " + plain("`cd`" if program in ("", "cmd", "command") else f"`cd * && {program}`")]


def is_general(wanted: str) -> bool:
    """In "use X for errors, not Y", Y is still good for other things."""
    while (shorter := peeled(wanted, Provisos())) and shorter[1] == Provisos():
        wanted = shorter[0]
    return not has(subjects.NARROWING, wanted)
