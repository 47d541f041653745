# ruff: noqa: RUF001
"""The common forms of a rule in Chinese, each turned into the English orders that the readers know."""

import re

from anneal.features.coding.chat.reading.markup import fits

STARTS = "并且|而且|另外|还有|也|不要|不用|别|禁止|记得|每次|完成|结束|改用|统一用|请用|因为|它|太|会"
"""After a comma, one of these begins a new clause."""

_POLITE = (
    r"请你?|麻烦|你|我们|以后|今后|从现在(?:开始|起)|永远|千万|绝对|一定|务必|必须|记得|记住|别忘了|不要忘记"
    r"|总是|始终|每次|一律|统一|都|也|要|先(?![别不])|并且|而且|另外|还有|在?这个(?:项目|仓库)[里中]?"
)
_NEVER = r"(?:不(?=用)|不要再?|别再?|不许|不准|禁止|严禁|不能|不得|不可以|不允许|绝不|勿|不再|避免)\s*"
_USE = r"(?:使用|用|调用)"
_RUN = r"(?:运行|执行|跑)(?:一下|一遍|一次)?"
_PREFER = r"(?:改用|换用|换成|(?:优先|只)?(?:使用|用))"
_TOUCH = r"(?:修改|改动|更改|编辑|改|动|碰)"
_DELETE = r"(?:删除|删掉|删了|清理掉?|清除|清掉)"
_AGAIN = rf"[\s,了]*+(?:(?>{_POLITE})\s*){{0,6}}"
_DONE = rf"在?(?:任务)?(?:完成|结束|收工|做完|干完|改完)(?:任务|工作|代码)?(?:之?[前后]|以[前后]|时|的时候)?{_AGAIN}"
_X = r"\s*(.+?)\s*(?:来?(?:安装|管理|装)(?:依赖|包))?"
_FORMS = (
    (rf"{_PREFER}{_X},? ?(?:而不是|而非|代替|替代|取代|{_NEVER}{_USE}){_X}", r"use \1|never use \2"),
    (rf"把{_X}(?:换成|改成){_X}", r"use \2|never use \1"),
    (rf"(?:{_USE}|{_RUN}){_X}之?前{_AGAIN}问(?:问|一下)?我", r"ask before running \1"),
    (rf"{_NEVER}(?:直接)?{_RUN}{_X}", r"never run \1"),
    (rf"{_NEVER}(?:直接)?(?:推送|push)\s*到{_X}(?:分支)?", r"never push to \1"),
    (rf"{_NEVER}(?:直接)?提交到{_X}(?:分支)?", r"never commit to \1"),
    (rf"{_NEVER}提交{_X}", r"never commit \1"),
    (rf"{_NEVER}(?:手动|直接){_TOUCH}{_X}", r"never hand-edit \1"),
    (rf"{_NEVER}去?{_TOUCH}{_X}|{_X}{_AGAIN}{_NEVER}{_TOUCH}", r"never edit \1\2"),
    (rf"提交(?:代码)?之?前{_AGAIN}{_RUN}{_X}", r"run \1 before committing"),
    (rf"{_DONE}{_RUN}{_X}", r"run \1 before finishing"),
    (rf"(?:{_DONE})?(?:确保|保证)?{_X}(?:必须|要|能)?通过", r"ensure \1 passes"),
    (rf"(?:{_DONE})?(?:{_DELETE}{_X}|把{_X}都?{_DELETE}|{_NEVER}(?:留下?|遗留){_X})", r"never leave \1\2\3"),
    (rf"{_NEVER}(?:生成|创建){_X}", r"never create \1"),
    (rf"有{_X}|{_X}必须存在", r"\1\2 must exist"),
    (rf"(?:所有的?异常|只抛出){_AGAIN}(?:继承自?|是)?{_X}(?:的子类)?", r"raise only \1"),
    (rf"{_NEVER}(?:{_USE}|写)?\s*裸的?\s*\S+", "no bare except"),
    (rf"{_NEVER}捕获{_X}", r"never catch \1"),
    (rf"{_NEVER}导入{_X}", r"never import \1"),
    (rf"{_NEVER}说{_X}", r"never say \1"),
    (rf"{_NEVER}[写加]{_X}(?:语句|注释)?", r"never add \1"),
    (rf"{_NEVER}(?:直接)?{_USE}?{_X}(?:语句|注释)?", r"never use \1"),
    (rf"(?:(?:现在)?可以|允许)\s*(?:{_USE}|{_RUN}|{_TOUCH}){_X}", r"\1 is allowed"),
    (rf"{_PREFER}{_X}", r"use \1"),
)


def in_english(clause: str) -> list[str]:
    """Empty where the clause fits no form."""
    if not re.search("[\u4e00-\u9fff]", clause):
        return []
    clause = re.sub(rf"^(?:(?>{_POLITE})[\s,:]*)+", "", clause).removesuffix("谢谢").rstrip(" ,了吧啊哦。！")
    for form, orders in _FORMS:
        if found := fits(form, clause):
            return [re.sub(r"\s*(?:注释|语句)$", "", found.expand(order)) for order in orders.split("|")]
    return []
