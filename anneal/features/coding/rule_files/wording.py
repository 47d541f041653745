# ruff: noqa: RUF001
"""Cutting Markdown prose into sentences, and telling one that gives an order from one that describes."""

import re
from collections.abc import Iterator

CODE_SPAN = r"(?<!`)(?P<ticks>`{1,3})(?!`)(?:[^\n]|\n(?!\n)){1,1000}?(?<!`)(?P=ticks)(?!`)"

_END = re.compile(
    rf"{CODE_SPAN}|\"[^\"\n]{{0,200}}[^\"\n.!?]\"|\([^()]{{0,300}}\)"
    r"|(?P<end>(?<=[^\s.])(?<!e\.g)(?<!i\.e)(?<!\bvs)(?<!\bcf)(?<!^\d)(?<!^\*\*\d)"
    r"[.!?]{1,3}[*_\"”]{0,4}\s+(?=[^a-z\s])"
    r"|[。！？][*_]{0,3}\s*"
    # Lines with no mark between them, as in a plain-text file, are apart where the next plainly starts afresh.
    r"|(?<![,:(-])(?<!\b(?:is|to|or|be|we))(?<!\b(?:and|you|the|are))(?<!must)(?<!should)\n"
    r"(?=[❌✅🚫⛔⚠•]|\*\*[^*\n]{1,60}(?::\*\*|\*\*:)|[*_]{0,3}(?:Never|Always|Do"
    r"|Don['’]t|Use|Avoid|Prefer|Run|No|Keep"
    r"|Ask|Make|Ensure|NEVER|ALWAYS|DO|DON['’]T|IMPORTANT|CRITICAL)\b))"
)
_SEQUEL = re.compile(
    r"(?i)[\W_]{0,6}(?:(?:please |just |always )?(?:use|run) .{0,200} instead\W*$"
    r"|instead,? (?:use|run) |(?:请|要)?改用)"
)
_PROVISO = re.compile(
    r"(?i)[\W_]{0,6}(?:(?:unless|except|only (?:if|when)"
    r"|(?:the )?(?:only |one |sole )?exceptions?(?=[*_]*:| is| are))\b"
    r"|除非)"
)
_INSISTS = re.compile(
    r"(?i)\b(?:never|always|must|shall|should(?:n't)?|don't|do not|avoid|prefer(?:red)?|forbidden|prohibited|banned"
    r"|disallowed|not (?:allowed|permitted|acceptable)|mandatory|required|(?:needs?|has|have) to|make sure|ensure"
    r"|off[- ]limits|read-only|instead of|rather than|under no circumstances|we (?:only )?use|may not|please"
    r"|before (?:you |each |every |any |a )?(?:commit|push|finish|submit|open|merg|creat|complet|mark)\w*"
    r"|before (?:saying|claiming|declaring|considering|handing|calling|reporting)"
    r"|not (?:done|complete|finished) until|only (?:when|if)"
    r"|after (?:you |each |every |any )?(?:making|chang|edit|modif)\w*)\b|[❌🚫⛔]"
    r"|不要|禁止|严禁|必须|务必|不得|不能|不许|不准|应该|应当|避免|始终|一律|请|优先|确保"
)
_LIMITS = re.compile(
    r"(?i)\b(?:no|not|only|cannot|can't|without|requires?|max(?:imum)?|at (?:most|least)|every|each)\b"
)
_VERBS = """
    add adhere aim annotate apply ask assume avoid be break bump call catch check choose clean comment commit confirm
    consider consult cover create declare default define delete describe discuss do document edit emit enable ensure
    escape explain export extract fail favor favour fix follow format give group handle implement import include inject
    keep leave let limit lint log maintain make mark match mention minimise minimize mock move name no omit only open
    organise organize pass pin place prefer prefix preserve prioritise prioritize propose provide push put raise read
    rebase refactor refrain regenerate remember remove replace report respect respond return reuse review run sanitize
    separate set sign skip sort specify split squash start state stay stick stop store strive tell test think throw
    dispatch execute load merge rebuild rerun re-run stage escalate publish
    treat try update use validate verify wait wrap write
    abort accept access activate align allocate allow append archive assert assign attach await bind branch bring
    build cache cast centralise centralize change cite clarify clear clone close collect combine compare compile
    compose configure connect construct convert copy debug delegate deploy deprecate derive destroy disable discard
    drop encode encrypt end enforce exclude exit expose extend fetch fill find finish flag flush focus fork free
    generate get guard hash hide ignore increment indent inform inherit initialise initialize insert inspect install
    instantiate investigate isolate justify label launch link list lock log look measure migrate mirror modify monitor
    normalise normalize note notify obtain override parse pick plan point prepare print profile protect prune pull
    quote record redact reduce refer reference refresh register reject release reload rely rename render reply
    reproduce request require reset resolve restart restore restrict retry revert rewrite rotate route save scan scope
    search select send serialise serialize share ship show simplify source spell stash stub submit suffix suggest
    summarise summarize supply switch sync tag take target throttle tidy track translate trim trust turn type
    understand uninstall upgrade upload vendor warn watch work
"""
_NO_VERBS = (
    "about|above|across|after|against|and|are|before|behind|below|between|both|but|during|for|from|half|here|how"
    "|inside|into|like|not|now|once|onto|outside|over|since|such|than|that|then|there|though|although|through|under"
    "|unlike|until|via|what|when|whenever|where|whether|while|why|with|within|without|because|see|today|also|just"
)
_ORDERS = re.compile(
    r"(?i)(?:^|[:;] | [-–—] |, (?=use |run )|^(?:if|when|whenever|for|before|after|in|on|while|once)\b[^,]{0,200}, )"
    r"(?:(?:and|also|then|just|first|now|next|finally|afterwards|otherwise|\w+ly),? )*"
    rf"(?:(?:{'|'.join(sorted(set(_VERBS.split())))}) (?![-–—(]|(?:is|are|has|have)\b)|使用|运行|保持"
    # Any other word is taken for a verb where an object follows it.
    rf"|(?!(?:{_NO_VERBS}) )[a-z-]{{3,}}(?<!ed)(?<!ing)(?<!ly)(?<![^s]s) (?:the|an?|all|any|every|each|your|them|it) )"
    r"|(?:^|[:;,] )(?:and )?then:? `"
)
_CONVENTIONS = re.compile(
    r"(?i)\b(?:(?:go(?:es)?|belongs?) (?:in|into|under|to|through|on|next to|beside|alongside)"
    r"|(?:is|are) (?:to be|expected to|named|prefixed|kept|placed|squashed)"
    r"|(?:prs?|pull requests?|branch(?:es)?|commits?|(?:commit )?messages|names|titles|new \w+)"
    r" (?:targets?|follows?|uses?|starts?|begins?|ends?|gets?|needs?|branch|lives?))\b"
)
_OF_RULES = re.compile(
    r"(?i)\b(?:rules?|conventions?|guidelines?|style|standards?|polic(?:y|ies)|principles?|constraints?|requirements"
    r"|practices|boundaries|restrictions|guardrails|checklist|do'?s|don'?ts|do|ask first|anti-?patterns|important"
    r"|critical|invariants|escalate|(?:if|when) you (?:change|edit|touch|modify)"
    r"|definition of done|commits?|branching)\b|规则|规范|约定"
)
_OF_EXAMPLES = re.compile(
    r"(?i)(?:(?:for|good|bad|an?|some|usage) )?(?:examples?|samples?|e\.g\.?)(?: \w+)?:?|示例:?|例如:?"
)


def plain(text: str) -> str:
    """Without emphasis, and without the marks that a line opens with."""
    return re.sub(r"^[^\w`❌🚫⛔]+", "", re.sub(r"\*+|(?<!\w)_+|(?<!_)_+(?!\w)", "", text.replace("’", "'"))).strip()


def sentences(text: str) -> Iterator[tuple[int, str]]:
    """Each sentence, after the number of line ends before it. A proviso stays with the sentence that it limits."""
    ends = [found.end() for found in _END.finditer(text) if found["end"]]
    starts = [0, *(at for at in ends if not (is_proviso(text[at : at + 60]) or _is_sequel(text[at : at + 300])))]
    lines = 0
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        sentence = " ".join(text[start:end].split())
        if re.sub(CODE_SPAN, "", sentence).count("**") == 1:  # bold type that runs on over several sentences
            sentence = sentence.removeprefix("**").removesuffix("**")
        if any(map(str.isalpha, sentence)):
            yield lines, sentence
        lines += text.count("\n", start, end)


def _is_sequel(rest: str) -> bool:
    sentence = " ".join(re.split(r"(?<=[.!])\s", rest)[0].split())
    return bool(_SEQUEL.match(sentence)) and " instead of " not in sentence


def is_proviso(text: str) -> bool:
    return _PROVISO.match(text) is not None


def is_unfinished(text: str) -> bool:
    """As "Before committing, run:" is, which only the lines below it complete."""
    ending = r"(?i)\b(?:run|execute|use|call|do|edit|these|this|following|below|commands?|steps|of|in|to)\s*[:：]$"
    return re.search(ending, _prose(text)) is not None


def forbids(text: str) -> bool:
    return re.search(r"(?i)\b(?:never|don't|do not|avoid|forbidden|prohibited|banned)\b", _prose(text)) is not None


def refers_back(text: str) -> bool:
    """As "Do not edit it" does."""
    return re.match(r"(?i)(?:\S+ ){0,4}(?:it|them|they|these|those|this|that|so)\b", _prose(text)) is not None


def insists(text: str) -> bool:
    """Whether it has a word such as "never" or "must"."""
    return _INSISTS.search(_prose(text)) is not None


def limits(text: str) -> bool:
    """Whether it has a word such as "no" or "only", which in an item of a list is sign enough of a rule."""
    return _LIMITS.search(_prose(text)) is not None


def is_order(text: str) -> bool:
    return insists(text) or any(form.search(_prose(text)) for form in (_ORDERS, _CONVENTIONS))


def makes_a_case(text: str) -> bool:
    """Whether what it is said of is not always due, as with "if the schema changed" or "one of"."""
    return (
        re.search(r"(?i)\b(?:if|when|only|optional(?:ly)?|one of|either|as needed)\b|^or\b", _prose(text)) is not None
    )


def points_below(text: str) -> bool:
    """As "Run all of these before you push." does, though it ends like a whole sentence."""
    return re.search(r"(?i)\b(?:run|pass) (?:all (?:of )?)?(?:these|the following)\b", _prose(text)) is not None


def demands_a_run(comment: str) -> bool:
    """Whether a comment on a command says when it has to be run."""
    is_timed = re.search(r"(?i)\b(?:before|after)\b", comment) and insists(comment)
    return bool(is_timed and re.search(r"(?i)^before|^after|\b(?:run|must|always|required)\b", comment))


def duty_in(titles: list[str], cells: list[str]) -> str | None:
    """As a sentence, a row of a table that says what to run or to read for a change."""
    changed, read, run = (
        next((cell for title, cell in zip(titles, cells, strict=True) if re.search(words, plain(title))), "")
        for words in (
            r"(?i)\b(?:if|when|before|after|you|what|files?)\b.*\b(?:chang|touch|edit|modif|work)|^changed?\b",
            r"(?i)\bread\b",
            r"(?i)\b(?:run|commands?|checks?|verify|verification|validation)\b",
        )
    )
    if run.startswith("`") and (note := next(filter(demands_a_run, map(plain, cells)), None)) and not changed:
        return f"{run} — {note}"
    if changed and read and read != changed:
        return f"Read {read} before changing {changed}"
    return f"After changing {changed}, run {run}" if changed and run != changed and run.startswith("`") else None


def announces_rules(title: str) -> bool:
    return insists(title) or _OF_RULES.search(_prose(title)) is not None


def announces_examples(title: str) -> bool:
    return _OF_EXAMPLES.fullmatch(plain(title)) is not None


def _prose(text: str) -> str:
    return plain(re.sub(CODE_SPAN, "`code`", text))
