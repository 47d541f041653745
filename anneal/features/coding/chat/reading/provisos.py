"""The provisos that a check can honour: consent, a moment, a place. Any other stays in the clause, which then fails."""

import re
from dataclasses import dataclass, replace

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.reading.markup import fits, has, unquoted, without
from anneal.features.coding.chat.reading.occasions import CHANGING, FINISH, moment_of, paths_in

__all__ = ["FINISH", "LANGUAGES", "LEAVE", "MESSAGES", "PERSON", "PR", "UNSEEN", "Provisos", "peeled", "proviso"]

UNSEEN = "?"
"""One of several moments or places, which no check sees."""
MESSAGES = ("commit", "pr")
LANGUAGES = {
    r"typescript|ts|tsx": "typescript",
    r"javascript|js": "javascript",
    r"golang": "go",
    **{name: name for name in ("python", "rust", "go", "java", "kotlin", "swift", "ruby", "css")},
}
PR = r"(?:prs?|pull[- ]requests?|merge requests?)"
LEAVE = r"(?:permission|approval|confirmation|consent|authori[sz]ation|sign-?off|go-ahead|ok)"
PERSON = r"(?:me|us|(?:the |a |your )?(?:user|human|maintainer|owner|developer|team|operator)s?)"

_CLEAR = (
    r"(?:(?:an?|the|my|their|first|explicit(?:ly)?|express(?:ly)?|specific(?:ally)?|direct(?:ly)?|clear|prior"
    r"|written|user(?:'s)?|human|owner(?:'s)?|maintainer|team),? )*"
)
_ASKED = r"(?:asked|told|instructed|requested|approved|authori[sz]ed|directed|permitted|confirmed|prompted)"
_WORD = r"(?:(?!or |and )[\w']+ )"
_ASKER = rf"(?:{PERSON}|i|we|you|they|someone|person|reviewer|author|lead|task|prompt|issue|message|request)(?:'\w+)?"
_CONSENT = (
    rf"without {_CLEAR}(?:(?:asking|checking|confirming|consulting|discussing)(?: it)?(?: with)?(?: {PERSON})?"
    rf"(?: for {_CLEAR}{LEAVE})?|(?:getting |obtaining )?{_CLEAR}(?:{LEAVE}|request|instructions?|discussion|ask)"
    rf"(?: (?:from|of|by) {PERSON}| to do so| of that \w+)?|being {_CLEAR}{_ASKED}(?: to)?"
    rf"|{PERSON} {_CLEAR}asking)(?: first)?"
    rf"|(?:unless|until|except when) (?:(?:it is|it's|you are|you're|you have been|you have|given) )?{_CLEAR}"
    rf"(?:{_ASKED}|{LEAVE}|(?:i|{PERSON}) (?:has |have )?{_CLEAR}(?:asks?|asked|says?|tells?|requests?|requested"
    r"|instructs?|approves?|approved|confirms?))"
    rf"(?: (?:you|to|for|it|them|one|that|so|do|otherwise|explicitly|first|by {PERSON}))*"
    # In whatever words, as long as a person is to ask, and no other way out is named.
    rf"|(?:unless|until) (?:(?:{_WORD}{{0,3}}{_ASKER} {_WORD}{{0,5}}|(?:\w+ly |otherwise |been )*)"
    r"(?:ask(?:s|ed)?|request(?:s|ed)|instruct(?:s|ed)|approve[sd]|told)"
    rf"|{_WORD}{{1,5}}(?:is|are|was|were|been) (?:\w+ly )?(?:asked for|requested(?! to)|approved))"
    r"(?: (?!or )[\w']+){0,7}"
    rf"|without (?:(?!or )[\w'-]+,? ){{0,4}}(?:{LEAVE}|decision|say-so)(?: (?:from|in|for) (?:the|this|that) [\w ]+)?"
    r"|on your own(?: initiative)?|automatically|autonomously|proactively|unprompted|unasked"
)
_EMPHASIS = (
    r"to (?:verify|check|test|validate) (?:your |the )?(?:changes|work)|"
    r"please|again|any ?more|ever|here|at all|instead|thanks|from now on|going forward|in (?:the )?future|always|period"
    r"|(?:in|for|to|into|from|across|throughout) (?:this|the|our) (?:entire |whole )?"
    r"(?:(?:git )?repo(?:sitory)?|project"
    r"|codebase|monorepo)|(?:to|into|in) (?:git|version control|source control)|behind|(?:lying )?around|anywhere"
    r"|under any circumstances?|for any reason|no exceptions?|at all costs|entirely|completely|whatsoever|of any kind"
    r"|(?:in order |so as )?to (?:avoid|prevent) (?:[\w-]+ )?(?:conflicts|data loss|\w+ing [\w -]+)"
    r"|(?:in|during) (?:this|an agent|your) (?:environment|session|workspace)|as an agent|on my behalf"
    r"|during (?:development|agent sessions)|from (?:your|a local|this) machine"
    r"|at any time|at all times|without exception|yourself|locally|every time|each time|successfully|cleanly"
)
_EXCUSE = (
    r"(?:due to|because of) [\w -]+|"
    r"(?:just |merely |simply |only |in order )?to (?:make|get) (?:[\w']+ ){1,3}(?:to )?(?:pass|green|go away"
    r"|compile|work)"
    r"|(?:just )?to (?:bypass|skip|silence|suppress|hide|fix|work around|get around|avoid) (?:[\w-]+ ){0,2}"
    r"(?:errors?|warnings?|hooks?|checks?|failures?|tests|ci|builds?)|as an? (?:shortcut|workaround|escape hatch|fix)"
)
_PURPOSE = (
    r"(?:for|to|as) (?:(?:all|any|the|a|our|your|python|node|js|install|installing|manage|managing|add|adding) )*"
    r"(?:(?:environments?|packages?|dependency|scripts?) and )?(?:packages?|dependenc(?:y|ies)|deps|installs"
    r"|everything|things|logging|debugging|debug output|log|commands)"
    r"(?: (?:manage(?:r|ment)|operations|installation))?"
)
_EVERY = r"(?:(?:a|an|the|each|every|any|all|your|new|final|code|source|making|creating|you make) )*"
_WORK = rf"(?: {_EVERY}(?:changes?|code|work|tasks?|turn|edits?|anything|it|session|implementation(?: work)?|feature))?"
_OVER = r"(?:as )?(?:done|complete|completed|finished|ready)"
_BEFORE = {
    rf"{_EVERY}commit(?:s|ting)?{_WORK}": "git commit",
    rf"{_EVERY}push(?:es|ing)?{_WORK}(?: to (?:the )?(?:remote|origin|github))?": "git push",
    rf"(?:(?:open|creat|submitt?|mak|rais|send|fil)(?:e|ing)? )?{_EVERY}{PR}(?: submission| creation)?"
    rf"|submit(?:ting)?{_WORK}|requesting (?:a )?review": "gh pr create",
    rf"merg(?:e|ing){_WORK}": "gh pr merge",
    r"(?:finish(?:ing|ed)?(?: up)?|done|stop(?:ping)?|wrap(?:ping)? up|complet(?:e|ing|ion)|finali[sz]"
    r"(?:e|ing)|end(?:ing)?"
    rf"|hand(?:ing)?[- ]?(?:it |work )?(?:back|off|over)){_WORK}"
    rf"|(?:say|tell|consider|declar|mark|call|claim|report)(?:e|ing)?(?: me)?{_WORK}(?: you're| you are| it's| is)? "
    rf"(?:{_OVER}|completion|success)": FINISH,
}
_CHANGING = rf"(?:(?:add|remov|delet|renam)(?:e|ing)?(?:,| or| and|, or) )*{CHANGING}(?: or (?:add|remov)(?:e|ing)?)?"
_CHANGES = r"(?:changes?|edits?|modifications?)"


@dataclass(frozen=True, slots=True)
class Provisos:
    consent: bool = False
    by_hand: bool = False
    excuse: bool = False
    """Such as "to make CI pass": the usual motive, which does not narrow a ban on a shortcut."""
    moments: tuple[str, ...] = ()
    """The commands that something must precede, or `FINISH`."""
    after: tuple[str, ...] = ()
    """The paths whose change calls for something."""
    places: tuple[str, ...] = ()
    """Languages, globs, `tests`, `!tests`, `MESSAGES`, "" for any code, or `UNSEEN`."""
    outside: tuple[str, ...] = ()
    instead: str = ""


def peeled(clause: str, given: Provisos) -> tuple[str, Provisos] | None:
    """The clause without its last proviso."""
    for gap in re.finditer(",? ", clause):
        if found := proviso(clause[gap.end() :], given):
            rest = clause[: gap.start()]
            if not fits(r".* (?:and|or|unless|only|not|even|except)", rest):
                return rest, found
    return None


def proviso(phrase: str, given: Provisos) -> Provisos | None:
    """`given` with the phrase added, if that is one proviso."""
    if fits(f"{_EMPHASIS}|{_PURPOSE}|even (?:if|when|for|in|to|temporarily)\\b[^,]*", phrase):
        return given
    if fits(_CONSENT, phrase):
        return replace(given, consent=True)
    if fits(r"(?:by hand|manually|directly)(?: or (?:by hand|manually|directly))?", phrase):
        return replace(given, by_hand=True)
    if fits(_EXCUSE, phrase):
        return replace(given, excuse=True)
    if moments := _moments(phrase) or _several_moments(phrase):
        return replace(given, moments=tuple(dict.fromkeys((*given.moments, *moments))))
    if paths := _changed(phrase):
        return replace(given, after=paths)
    if found := fits(
        r"(?:(?:on )?(?:anything |paths |files )?outside(?: of)?|except(?: in| for| under)?|unless in) (.+)", phrase
    ):
        outside = tuple(subjects.each(found[1], _exempt))
        return replace(given, outside=outside) if outside else None
    if found := fits(r"(?:in|inside|within|under|to|from|for) (.+)", phrase):
        places = tuple(
            _place(member) or (UNSEEN if subjects.is_plain(member) else "!") for member in subjects.members(found[1])
        )
        if (
            "!" not in places
            and set(places) - {UNSEEN}
            and not given.places
            and not fits(r"(?:to|from|for) [`.].*", phrase)
        ):
            return replace(given, places=tuple("" if place == "code" else place for place in places))
    return None


def _moments(phrase: str) -> list[str]:
    if fits(
        rf"at the end(?: of {_EVERY}(?:task|session|work|turn))?|afterwards|(?:after|for|on|with) {_EVERY}"
        rf"(?:{_CHANGES}|tasks?)|after (?:each|every) (?:stage|step|feature|fix)"
        rf"|(?:after|when|whenever) (?:you )?(?:{_CHANGING}|finish(?:ing)?|complet(?:e|ing)|implement(?:ing)?){_WORK}"
        rf"|after (?:{_CHANGING}) {_EVERY}files?|after {_EVERY}implementation"
        r"|(?:when|once|after|whenever) (?:you(?:'re| are|'ve| have)? )?(?:done|finished)"
        rf"(?: (?:making|with) (?:a series of )?{_EVERY}(?:{_CHANGES}|task))?",
        phrase,
    ):
        return [FINISH]
    if not (found := fits(r"(?:before|prior to) (?:you(?:'re| are)? )?(.+)", phrase)):
        return []
    acts = subjects.members(found[1])
    moments = [next((to for form, to in _BEFORE.items() if fits(form, act)), moment_of(act) or UNSEEN) for act in acts]
    # "before committing or publishing" has one moment that is seen, but "before committing or pushing docs" has none.
    is_clear = all(
        moment != UNSEEN or fits(r"\w+ing(?: for review)?", act) for act, moment in zip(acts, moments, strict=True)
    )
    return moments if is_clear and set(moments) - {UNSEEN} else []


def _several_moments(phrase: str) -> list[str]:
    """As in "after each change and before pushing"."""
    parts = re.split(r"(?i)(?:,? (?:and|or) |, )(?=before |after |at the end)", phrase)
    moments = [moment for part in parts for moment in _moments(part) or [UNSEEN]]
    is_list = (
        len(parts) > 1
        and fits("(?:before|after|at the end).*", parts[0])
        and not has("if|unless|only|when|except", phrase)
    )
    return moments if is_list and set(moments) - {UNSEEN} else []


def _changed(phrase: str) -> tuple[str, ...]:
    for form in (
        rf"(?:you )?{_CHANGING} (.+)",
        rf"{_EVERY}{_CHANGES} (?:to|in|under|of) (.+)",
        rf"{_EVERY}(.+?) (?:{_CHANGES}|(?:is|are|has|have|was|were) (?:changed|modified|edited|updated))",
    ):
        if found := fits(rf"(?:after|whenever|when|if|any ?time) {form}", phrase):
            return tuple(paths_in(found[1])[0])
    return ()


def _exempt(phrase: str) -> str | None:
    if fits(r"(?:the|this|your) (?:project|repo(?:sitory)?|workspace|working)(?: root| directory| folder)?", phrase):
        return "."
    return "tests" if _place(phrase) == "tests" else subjects.path(phrase)


def _place(phrase: str) -> str | None:
    name = without(r"^(?:(?:the|any|all|your|our|new|a|git) )+", phrase)
    places = {
        (
            r"(?:production|prod|non-test|library|application|app|shipped|runtime)(?: code(?: ?paths)?| paths"
            r"| files)?"
        ): "!tests",
        r"(?:unit )?tests?(?: code| files)?": "tests",
        r"(?:committed |source |final |checked-in )?code(?:base)?|source(?: files)?|files": "code",
        r"commits?|commit (?:messages?|bod(?:y|ies)|trailers?|footers?)": "commit",
        rf"{PR}(?: (?:descriptions?|titles?|bod(?:y|ies)))?": "pr",
        **{rf"(?:{names})(?: code| files| sources?)?": language for names, language in LANGUAGES.items()},
    }
    found = next((place for form, place in places.items() if fits(form, name)), None) or subjects.path(name)
    return found or (f"{word}/" if (word := unquoted(name)) in ("src", "lib", "app") else None)
