"""Cutting a sentence into clauses, and telling an aside that is harmless from one that makes an exception."""

import re
from functools import partial

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.reading import chinese
from anneal.features.coding.chat.reading.markup import QUOTE, SPAN, fits, has, unmasked
from anneal.features.coding.chat.reading.provisos import Provisos, proviso

_ORDER = (
    r"(?:always|never|do not|(?:make sure|ensure)(?! (?:that )?(?:it|they) pass)|keep|avoid|prefer|ask|you must"
    r"|must(?! not be| never be))\b"
)
_VERB = r"(?:use|run|clean|delete|remove|leave|stop|create|open|fix|edit|let|update|regenerate|add|write)\b"
_REASON = (
    r"(?:because|since|so|as (?:it|they|this)|which|it's|it is|they're|they are|it \w+s|it will|otherwise"
    r"|other agents)\b"
)
_CUT = re.compile(
    r"(?i) — |[;:] |(?<!e\.g)(?<!i\.e)(?<!etc)(?<!\s)[.!] |。|,? (?=because |since |as (?:it|they|this) )|, "
    rf"(?={_REASON})|, (?=no )"
    rf"|,\s*(?={chinese.STARTS})"
    rf"|(?:,? (?:and|but) |, ?)(?=(?:also |please |instead |just )?(?:{_ORDER}|(?P<verb>{_VERB})))"
)
_NO_EXCEPTION = r"(?i)\b(?:no|without) exceptions?\b|\bnot (?:allowed|permitted|acceptable|ok|optional)\b"
_EXCEPTION = (
    r"unless|except|exceptions?|exempt|excluding|(?:apart|aside) from|other than|but|however|until|allowed"
    r"|permitted|acceptable|fine"
    r"|ok|okay|only (?:if|when|for|in|as|on|where)|(?:if|when|where|wherever|whenever|as) (?:you |it is |it's "
    r"|really |absolutely |truly )*"
    r"(?:must|have to|need to|necessary|needed|unavoidable|possible|applicable|available|appropriate|relevant)"
    r"|last resort|sparingly"
    r"|optional|recommended|ideally|preferred|for now|justif\w+"
)


def clauses(text: str) -> list[str]:
    """Each keeps its brackets. A proviso apart, as in "Never push. Unless I ask", joins the clause before."""
    # A ban on a sort of file may list them after a colon.
    text = re.sub(
        rf"(?i)^((?:never|do not) [\w/ -]+ (?:output|artifacts)): ({SPAN}(?:,? (?:and |or )?{SPAN})*)\.?$",
        r"\1 (\2)",
        text,
    )
    found: list[str] = []
    start = 0
    for cut in _CUT.finditer(text):
        before, after = text[start : cut.start()], text[cut.end() :]
        is_in_brackets = before.count("(") > before.count(")")
        # In "no `a`, no `b` in tests" the place is meant for both.
        is_one_ban = fits("no .*", before) and fits("no .* in .*", after) and "," in cut[0]
        if not (is_in_brackets or is_one_ban or (cut["verb"] and _goes_on(before, after))):
            found.append(before)
            start = cut.end()
    joined: list[str] = []
    for clause in filter(None, (part.strip() for part in [*found, text[start:]])):
        if joined and fits(r"(?:unless|except|without|not) .*", clause):
            joined[-1] += f", {clause}"
        else:
            joined.append(clause)
    return joined


def _goes_on(before: str, after: str) -> bool:
    """Whether the verb after a comma or "and" is one more of a list, as in "never edit, delete or move it"."""
    if fits("instead of .*", before):
        return True
    if has("never|not|no|avoid|ask", before):
        return bool(re.match(r"(?i)[^;—.]*\bn?or\b", after)) and not fits(r"use .*", after)
    return bool(fits(r"(?:always |must )?run .*", before) and fits(r"(?:run|fix|ensure|make sure) .*", after))


def readings(clause: str) -> list[str]:
    """The clause with its brackets made part of it, and then without them, where that loses no proviso."""
    both = (re.sub(r"(?:^| )\(([^()]*)\)", partial(_aside, keep=keep), clause) for keep in (True, False))
    return list(dict.fromkeys(both))


def _aside(found: re.Match[str], *, keep: bool) -> str:
    words = found[1].strip()
    if proviso(words, Provisos()) or (
        fits(r"(?:not|never|no) (?:use )?\S+(?:(?:,|,? or|,? and) \S+)*", words) and keep
    ):
        return ", " + re.sub("(?i)^no ", "not ", words)
    if is_exception(words) or fits(
        r"(?:if|when|once|for|in|on|outside|only|after|before|without) .*|.* only|or .*", words
    ):
        return f" if {words}"
    examples = fits(r"(e\.g\.|such as|like|including|i\.e\.|via|with)?[,:]? ?(.*)", words)
    assert examples
    if keep and any(fits(rf"{SPAN}|{QUOTE}|\S*[./]\S+|[\w-]+/", member) for member in subjects.members(examples[2])):
        return f" {'like' if examples[1] in ('e.g.', 'such as', 'like') else 'namely'} {examples[2]}"
    return ""


def bracketed_bans(clause: str) -> list[str]:
    """As in "handle errors well (no bare except)"."""
    return (
        [] if has("if|when|unless|for|in|on", clause) else re.findall(r"(?i) \(((?:no|never|do not) [^()]+)\)", clause)
    )


def is_exception(clause: str) -> bool:
    """Whether words that were not understood may lift a rule beside them."""
    clause = re.sub(_NO_EXCEPTION, "", clause)
    if fits("(?:because|since) .*", clause):  # "because it is not A but B"
        clause = re.sub(r"(?i)((?:\bnot|n't)\b[^.;]*)\bbut\b", r"\1", clause)
    return has(_EXCEPTION, clause) or bool(re.search("除非|除了|如果|可以", clause))


def lifts(sequel: str, subject: str) -> bool:
    """Whether the next sentence makes an exception: by that word, or by allowing what the rule names."""
    sequel = re.sub(_NO_EXCEPTION, "", sequel)
    if has(r"(?:is|are) (?:the |an )?(?:only |one |sole )?(?:exceptions?|exempt)|(?:does not|doesn't) apply", sequel):
        return True
    named = re.sub("^git ", "", subject).replace("push --force", "force-push").split(", ")[0]
    is_about_it = has("it|this|that|they", sequel.partition(" ")[0]) or has(re.escape(named), unmasked(sequel))
    return (
        bool(subject)
        and is_about_it
        and has(r"(?:is|are|it's) (?:only |still )?(?:allowed|permitted|fine|ok|okay|acceptable)", sequel)
    )


def is_reason(clause: str) -> bool:
    return bool(re.match(rf"(?i){_REASON}|(?:it|they|this|these|that|we)\b|因为|它|太|会", clause))
