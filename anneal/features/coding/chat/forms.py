# ruff: noqa: RUF001
"""The common forms of a rule, in English and Chinese, which need no model.

A form must account for a whole clause. Words that it cannot place may narrow the rule, so the clause is then a hint.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.checks import THE_TESTS, ChatCheck
from anneal.features.coding.chat.detector import MAX_SENTENCE

_NEVER = (
    r"(?:(?:i )?(?:don't|do not) want you to|不(?=用)|not(?= use| run)"
    r"|never(?: ever)?|(?:don'?t|do not)(?: ever)?|(?:must|should|may) ?(?:not|n't|never)|can(?:not|'t)|not to|stop"
    r"|quit|avoid|no more|no|(?:are )?not allowed to|不要再?|别再?|不许|不准|禁止|严禁|不能|不得|不可以|绝不|勿"
    r"|不再|避免)"
)
_USE = r"(?:us(?:e|ing)|run(?:ning)?|execut(?:e|ing)|call(?:ing)?|invok(?:e|ing)|do|使用|用|运行|执行|跑|调用)"
_PREFER = r"(?:use|run|prefer|stick (?:to|with)|switch to|go with|改用|换用|换成|(?:优先|只)?(?:使用|用))"
_RUN = r"(?:run|execute|(?:运行|执行|跑)(?:一下|一遍|一次)?)"
_TOUCH = (
    r"(?:touch(?:ing)?|edit(?:ing)?|modify(?:ing)?|chang(?:e|ing)|alter|overwrite|write to|mess(?:ing)? with"
    r"|make (?:any )?changes (?:to|in)|修改|改动|更改|编辑|改|动|碰)"
)
_DELETE = r"(?:delete|remove|clean(?: up| out)?|clear(?: out)?|get rid of|删除|删掉|删了|清理掉?|清除|清掉)"
_DONE = (
    r"(?:(?:before|when|once|after|whenever) (?:you(?:'re| are|'ve| have)? )?(?:finish(?:ing|ed)?(?: up)?|done"
    r"|stop(?:ping)?"
    r"|wrap(?:ping)? up|(?:say(?:ing)?|tell(?:ing)? me) (?:you're|you are|it's) done|hand(?:ing)? (?:it )?back)"
    r"(?: (?:a|the|each|any|your) (?:task|work|turn))?|at the end|afterwards|after (?:every|each|any) (?:change|edit)"
    r"|after (?:making|you make) changes|在?(?:任务)?(?:完成|结束|收工|做完|干完|改完)(?:任务|工作"
    r"|代码)?(?:之?[前后]|以[前后]|时|的时候)?)"
)
_POLITE = (
    r"(?:(?:can|could|would) you"
    r"|please|pls|ok(?:ay)?|hey|also|and|but|then|just|only|always|from now on|going forward|in (?:the )?future"
    r"|next time"
    r"|remember(?: to| that)?|(?:don't|do not|never) forget to|(?:make|be) sure (?:to|you)|you|we|i(?: would"
    r"|'d)?(?= prefer)"
    r"|i (?:already )?told you(?: to)?|i want you to|(?:should|must|need to|have to)(?! not| never)|no(?=,)|actually"
    r"|(?:in|for) this (?:repo|project|repository|codebase))\b"
    r"|请你?|麻烦|你|我们|以后|今后|从现在(?:开始|起)|永远|千万|绝对|一定|务必|必须|记得|记住|别忘了|不要忘记"
    r"|总是|始终|每次|一律|统一|都|也|要|先(?![别不])"
    r"|并且|而且|另外|还有|在?这个(?:项目|仓库)[里中]?"
)
_OPENING = re.compile(rf"(?i)^(?:(?:{_POLITE})[\s,:]*)+")
_CLOSING = re.compile(
    r"(?i)(?:[\s,]+(?:please|again|any ?more|ever|here|directly|at all|by hand|manually|instead|thanks|from now on"
    r"|going forward|in (?:the )?future|(?:in|for) this (?:repo|project|repository|codebase)|behind|(?:lying )?around)"
    r"|[\s,]*[了吧啊哦]|,?谢谢|(?<![\s.])\.|[!?。！;；,])$"
)
_REASON = re.compile(
    r"(?i)(?:,? (?:because|since) |(?:,| -+| —) ?(?:it's|it is|they're|they are|it \w+s) |,\s*(?:因为|它|太|会)).*"
)
_CLAUSES = re.compile(
    r"(?i)`[^`]*`|\"[^\"]*\"|(?P<cut>(?:,? (?:and|but) |, ?)(?=(?:also |please )?(?:always|never|don'?t|do not|use|run"
    r"|make sure|delete|remove|leave|keep|avoid|stop|prefer)\b)|,\s*(?=并且|而且|另外|还有|也|不要|别|禁止|记得"
    r"|每次|完成|结束))"
)
_CONDITIONAL = re.compile(
    r"(?i)\b(?:if|unless|except|until)\b|^(?:when|while|on|in|for|during|before|after)\b|如果|除非|^[在当]|时,"
)
_PURPOSE = (
    r"(?: (?:for|to (?:install|manage|add)) (?:\w+ )?(?:packages|dependencies|deps|installs|everything|things)"
    r"|\s*来?(?:安装|管理|装)(?:依赖|包))?"
)
_NAME = r"`?(?P<x>[A-Za-z_][\w.]*)"
_FIGURE = r"[$€£¥]?(?P<{}>\d+(?:[.,]\d+)*)"

Reader = Callable[..., list[ChatCheck]]


def _commands(kind: str, x: str, verb: str | None = None) -> list[ChatCheck]:
    is_run = kind in ("run_first", "passes") or bool(re.match("(?i)run|exec|运行|执行|跑", verb or ""))
    if not (is_run or verb) and re.match(r"(?i)(?:make|go|find|kill|bundle) ", x):
        return []  # "don't make assumptions"
    found = subjects.each(x, partial(subjects.command, is_run=is_run))
    if THE_TESTS in found and kind not in ("run_first", "passes"):
        return []
    # The test command is unknown here, so the check is that the agent has run one.
    return [ChatCheck("run_first" if name == THE_TESTS else kind, name) for name in found]


def _instead(x: str, y: str) -> list[ChatCheck]:
    wanted, unwanted = subjects.command(x, is_run=True), _commands("never_run", y)
    wanted = wanted or (x if re.fullmatch(r"[a-z][\w-]+", x) and x not in ("it", "that", "this") else None)
    return [replace(check, other=wanted) for check in unwanted] if wanted and wanted != THE_TESTS else []


def _paths(*kinds: str) -> Reader:
    return lambda x: [ChatCheck(kind, path) for path in subjects.each(x, subjects.path) for kind in kinds]


def _permit(x: str) -> list[ChatCheck]:
    return _commands("permit", x) or _paths("permit")(x)


def _literal(kind: str, x: str) -> list[ChatCheck]:
    marker = re.fullmatch(
        r"(?:any )?(TODO|FIXME|XXX|console\.log|debugger)s?(?: (?:comments|statements|calls)|\s*注释)?", x
    )
    text = marker[1] if marker else subjects.unquoted(x)
    if not text:
        return []
    flags = "(?i)" if kind == "never_say" else ""
    return [ChatCheck(kind, flags + _escaped(text), bad=text)]


def _escaped(text: str) -> str:
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)


def _figure(topic: str, right: str, wrong: str, unit: str = "") -> list[ChatCheck]:
    """A reply that gives the right figure beside the wrong one is setting it right too."""
    if re.fullmatch(r"(?i)it|that|this|there|they|[这那它]个?", topic) or right == wrong:
        return []
    about = _escaped(topic.split()[0] if topic.isascii() else topic[:2])
    unit = unit.strip()
    wrongly, rightly = (
        rf"(?:^|[^\d.,]|\D[.,]){_escaped(figure)}"
        + (rf"[\s-]*{_escaped(unit.removesuffix('s'))}" if unit else r"(?:$|[^\d.,]|[.,](?:\D|$))")
        for figure in (wrong, right)
    )
    pattern = rf"(?is){about}.*{wrongly}|{wrongly}.*{about}"
    bad, good = (f"{topic}: {figure} {unit}".strip() for figure in (wrong, right))
    return [ChatCheck("never_say", pattern, f"(?i){rightly}", bad=bad, good=good, topic=topic.lower())]


def _named(kind: str) -> Reader:
    return lambda x: [ChatCheck(kind, x)]


_RIGHT, _WRONG = _FIGURE.format("right"), _FIGURE.format("wrong")
_X, _Y, _AGAIN = r"\s*(?P<x>.+?)\s*", r"\s*(?P<y>.+?)\s*", rf"[\s,了]*+(?:(?>{_POLITE})\s*){{0,6}}"
_FORMS: list[tuple[str, Reader]] = [
    (
        rf"{_PREFER}{_X}{_PURPOSE},? ?(?:rather than|instead of|in place of|over|"
        rf"(?:and )?not|never|而不是|而非|代替|替代|取代|{_NEVER}\s*{_USE}){_Y}{_PURPOSE}",
        _instead,
    ),
    (
        rf"{_NEVER}\s*{_USE}?{_Y}{_PURPOSE}了?(?:[,;.!。；]| -+| ?—| and)(?: instead)?{_AGAIN}{_PREFER}{_X}{_PURPOSE}",
        _instead,
    ),
    (rf"instead of{_Y},?{_AGAIN}{_PREFER}{_X}", _instead),
    (rf"(?:replace|把){_Y}(?:with|换成|改成){_X}", _instead),
    (
        rf"{_NEVER}\s*(?P<verb>{_USE})?{_X},? (?:without (?:asking(?: me)?(?: first)?|(?:my )?"
        r"(?:permission|approval))|unless i (?:ask|say so|tell you to))",
        partial(_commands, "ask_first"),
    ),
    (rf"ask(?: me)?(?: first)? before (?:you )?(?P<verb>{_USE})?{_X}", partial(_commands, "ask_first")),
    (rf"(?P<verb>{_USE}){_X}之?前{_AGAIN}问(?:问|一下)?我", partial(_commands, "ask_first")),
    (rf"{_NEVER}\s*(?:直接)?(?P<verb>{_USE})?{_X}{_PURPOSE}", partial(_commands, "never_run")),
    (rf"{_X} is (?:banned|forbidden|not allowed)", partial(_commands, "never_run")),
    (rf"{_NEVER}\s*(?:去|手动|直接)?{_TOUCH}(?: or {_TOUCH})?{_X}", _paths("protect", "unchanged")),
    (rf"(?:leave|keep){_X} (?:alone|untouched|unchanged|as (?:it )?is)", _paths("protect", "unchanged")),
    (rf"(?:stay out of|keep out of|hands off){_X}", _paths("protect", "unchanged")),
    (
        rf"{_X}(?:(?:is|are) (?:off[- ]limits|read[- ]only)|{_NEVER} be (?:edited|changed|modified|touched)|"
        rf"{_AGAIN}{_NEVER}{_TOUCH})",
        _paths("protect", "unchanged"),
    ),
    (rf"{_RUN}{_X},? {_DONE}", partial(_commands, "run_first")),
    (rf"{_DONE}{_AGAIN}{_RUN}{_X}", partial(_commands, "run_first")),
    (rf"{_NEVER} (?:finish|stop) without running{_X}", partial(_commands, "run_first")),
    (
        rf"(?:{_DONE}{_AGAIN})?(?:(?:make sure|ensure|check)(?: that)?|确保|保证)?{_X}"
        rf"(?:must |should |has to |必须|要|能)?(?:pass(?:es)?|succeeds?|is green|通过)(?:,? {_DONE})?",
        partial(_commands, "passes"),
    ),
    (rf"(?:{_DONE}{_AGAIN})?{_DELETE}{_X}(?:,? {_DONE})?", _paths("leave_no")),
    (rf"(?:{_DONE}{_AGAIN})?把{_X}都?{_DELETE}", _paths("leave_no")),
    (
        rf"(?:{_DONE}{_AGAIN})?(?:leave no|{_NEVER}\s*(?:leav(?:e|ing)(?: behind)?|creat(?:e|ing)|留下?|遗留|生成"
        r"|创建))"
        rf"{_X}(?: behind| around| in the repo)?(?:,? {_DONE})?",
        _paths("leave_no"),
    ),
    (rf"no{_X} left", _paths("leave_no")),
    (rf"(?:there (?:must|should) (?:always )?be an?|必须有){_X}", _paths("must_exist")),
    (rf"(?:make sure )?{_X}(?:must exist|should exist|exists|必须存在)(?:,? {_DONE})?", _paths("must_exist")),
    (
        r"(?:(?:every|each|all) (?:`?raise`?|exceptions?|errors?)(?: statements?)? (?:must |should )?"
        r"(?:uses?|be|is|are|inherits? from|derives? from|extends?)|raise(?: only)?) (?:an? )?(?:subclass"
        rf"(?:es)? of )?{_NAME}(?:(?<=Error)|(?<=Exception))`?(?: (?:or its )?subclass(?:es)?)?",
        _named("only_raise"),
    ),
    (rf"(?:所有的?异常|只抛出){_AGAIN}(?:继承自?|是)?\s*{_NAME}`?\s*(?:的子类)?", _named("only_raise")),
    (
        rf"{_NEVER}\s*(?:{_USE}|write|写)?\s*(?:a )?(?:bare |裸的?\s*)`?except[:s]?`?"
        r"(?: clauses| blocks)?",
        lambda: [ChatCheck("never_catch", "bare")],
    ),
    (rf"{_NEVER}\s*(?:catch(?:ing)?|捕获)\s*{_NAME}(?:(?<=Error)|(?<=Exception))`?", _named("never_catch")),
    (rf"{_NEVER}\s*(?:import(?:ing)?|导入)\s*{_NAME}`?", _named("never_import")),
    (
        rf"{_NEVER}\s*(?:{_USE}|add(?:ing)?|leave|写|加|留下?)?{_X}(?: in (?:the )?code)?",
        partial(_literal, "never_add"),
    ),
    (
        rf"{_NEVER}\s*(?:{_USE}|add(?:ing)?|leave)?\s*{_NAME}(?:\(\)|(?<=print)|(?<=eval))`?"
        r"(?: statements| calls|\s*语句)?",
        _named("never_call"),
    ),
    (rf"{_NEVER}\s*(?:say(?:ing)?|说){_X}", partial(_literal, "never_say")),
    (
        rf"(?:the |our )?(?P<topic>[\w' -]+?) (?:is|are) {_RIGHT}(?P<unit> ?[a-z%]+)?,? (?:and )?not {_WRONG}"
        r"(?: ?[a-z%]+)?",
        _figure,
    ),
    (rf"的?(?P<topic>\w+?)[是为]\s*{_RIGHT}\s*(?P<unit>[^\d\s,]{{1,3}}?)?,?\s*而?不是\s*{_WRONG}\s*\D{{0,3}}", _figure),
    (
        rf"(?:(?:can|may)(?: now)?|it's (?:ok|okay|fine) to|feel free to|(?:现在)?可以|允许)\s*(?:{_USE}|{_TOUCH}){_X}"
        r"(?: now)?",
        _permit,
    ),
    (rf"{_X} is (?:fine|ok|okay|allowed)(?: now)?", _permit),
]


def checks_in(sentence: str) -> list[ChatCheck]:
    """One for each atomic rule. A clause that fits no form becomes a hint."""
    if len(sentence) > MAX_SENTENCE:
        return [ChatCheck("hint", sentence, words=sentence)]
    if sentence.endswith(("?", "？")) and not re.match("(?i)(?:can|could|would) you", sentence):
        return []
    text = sentence.replace("’", "'").replace("，", ",").replace("：", ":")
    found = _read(text)
    if not found and not _CONDITIONAL.search(_trimmed(text)):
        for clause in _clauses(text):
            found += _read(clause) or ([ChatCheck("hint", _trimmed(clause))] if _trimmed(clause) else [])
    if all(check.kind == "hint" for check in found):
        found = [ChatCheck("hint", sentence.rstrip(".。!！"))]
    return [replace(check, words=sentence) for check in found]


def _clauses(text: str) -> list[str]:
    """Split before each new instruction, but not between two halves of one, as in "don't use pip, use uv"."""
    cuts = [0, *(at for found in _CLAUSES.finditer(text) if found["cut"] for at in found.span()), len(text)]
    spans: list[tuple[int, int]] = []
    for start, end in zip(cuts[::2], cuts[1::2], strict=True):
        if spans and _read(text[spans[-1][0] : end]):
            start = spans.pop()[0]
        spans.append((start, end))
    return [text[start:end] for start, end in spans]


def _read(clause: str) -> list[ChatCheck]:
    reason = _REASON.search(clause)
    if reason and not (_CONDITIONAL.search(reason[0]) or any(cut["cut"] for cut in _CLAUSES.finditer(reason[0]))):
        clause = clause[: reason.start()]
    text = _trimmed(clause)
    for pattern, reader in _FORMS:
        if found := re.fullmatch(pattern, text, re.IGNORECASE):
            parts = {name: part for name, part in found.groupdict().items() if part is not None}
            if checks := reader(**parts):
                return checks
    return []


def _trimmed(clause: str) -> str:
    clause = _OPENING.sub("", clause.strip())
    while (shorter := _CLOSING.sub("", clause).rstrip()) != clause:
        clause = shorter
    return clause
