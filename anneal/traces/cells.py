"""Parsing numbers and dates as spreadsheets write them. An ambiguous cell is an error, never a guess."""

import calendar
import re
import unicodedata
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from anneal.conditions.values import instant
from anneal.errors import InputError

DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal["point", "comma"]

_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_DATE = re.compile(
    r"(?:[a-z]{3,9},? (?=\w+ \w+,? \d{4}))?"  # a weekday
    r"(?P<a>\d{1,4}|[a-z]{3,9})(?P<mark>[-/. ]) ?(?P<b>\d{1,2}|[a-z]{3,9})(?:(?P=mark)|,) ?(?P<c>\d{1,4})"
    r"(?:(?:T|,? +)(?P<hour>\d{1,2}):(?P<rest>\d\d(?::\d\d(?:[.,]\d+)?)?)\s*(?P<half>[ap]m)?"
    r" ?(?:UTC|GMT|Z)?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE,
)
_SPACES = " \u00a0\u202f'\u2019"
# No leading zeros and no more digits than a float holds: those are codes, such as postcodes and card numbers.
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}(?:[{group}{_SPACES}]\d{{3}}){{1,4}})(?:[{point}]\d+)?"
        rf"(?:(?:(?<=[{point}]\d)|(?<=[{point}]\d\d))[eE]\d\d?|[eE][-+]\d\d?)?"
    )
    for mark, point, group in (("point", ".", ","), ("comma", ",", "."))
}
_WIDE_SIGNS = str.maketrans("\u2212\uff0d\uff0e\uff0c", "--.,")
_CURRENCY = re.compile(r"(?<!\d)[$€£¥₹]\s?|\s?[$€£¥₹](?!\d)")
_LEDGER_NEGATIVE = re.compile(r"^\((.+)\)$|^(.+)-$")
_NO_NUMBER = re.compile(r"nan|n/?a|null|none|-|-?inf(inity)?|#[a-z/0]+[!?]?", re.IGNORECASE)
_TIME_LIKE = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d\D\d\d?\D\d\d?|\d\d?\W\w{1,9}\W(?:19|20)\d\d|\d\d?:\d\d)(?!\d)"
    r"|^(?:19|20)\d\d[01]\d[0-3]\d\D?[0-2]\d[0-5]\d(?:[0-5]\d)?Z?$"
)
_LONGEST_TIME = 40
_CODES = {
    "yyyy": "%Y",
    "YYYY": "%Y",
    "yy": "%y",
    "YY": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "DD": "%d",
    "d": "%d",
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%f",
    "SSSSSS": "%f",
    "a": "%p",
    "Z": "%z",
    "X": "%z",
    "XXX": "%z",
    "EEE": "%a",
    "EEEE": "%A",
}
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_SPREADSHEET_DAYS = 20_000, 80_000  # 1954 to 2119
_UNIX_SECONDS = 1e8, 1e11  # 1973 to 5138; anything larger counts in thousandths


class CellParser:
    """The number and date formats of one file. Every cell goes to `note` first: one 31/01 settles every 01/02."""

    def __init__(
        self, separator: str, dates: DateOrder | None, decimal: DecimalMark | None, time_format: str | None = None
    ) -> None:
        self.time_format = _strptime_format(time_format) if time_format else None
        self._dates, self._decimal, self._separator = dates, decimal, separator
        self._orders: set[str] = set()
        self._marks: defaultdict[int, set[str]] = defaultdict(set)
        self._currencies: defaultdict[int, set[str]] = defaultdict(set)
        self._numeric: set[int] = set()
        self._textual: set[int] = set()

    def note(self, column: int, text: str) -> None:
        if not text or _NO_NUMBER.fullmatch(text):
            return
        if numbers := _numbers(text):
            self._numeric.add(column)
            self._currencies[column].update(map(str.strip, _CURRENCY.findall(text)))
            if len(numbers) == 1:
                self._marks[column].update(numbers)
            return
        self._textual.add(column)
        if text[0].isdigit() and text[4:5] != "-" and len(dates := _dates(text)) == 1:
            self._orders.update(dates)

    def value(self, column: int, text: str) -> Any:
        """A number, a boolean, a date in ISO 8601, or else the text. None for a gap in a column of numbers."""
        if column in self._numeric and column not in self._textual and _NO_NUMBER.fullmatch(text):
            return None
        if len(self._currencies[column]) <= 1 and (numbers := _numbers(text)):
            marks = self._marks[column] or set().union(*self._marks.values())
            if not marks and "," not in text and self._separator != ";":
                marks = {"point"}
            return _chosen(numbers, {self._decimal} if self._decimal else marks, text, "--decimal point or comma")
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
        if moment := self._date(text):
            return moment.isoformat() if ":" in text else moment.date().isoformat()
        return text

    def time(self, text: str) -> datetime:
        if self.time_format:
            if moment := self.as_formatted(text):
                return moment
            hint = "--time-format takes strptime's codes, as in '%d-%m-%Y %H:%M'"
            raise InputError(f"{text[:40]!r} is not a time like {self.time_format!r}", hint=hint)
        may_be_iso = text[4:5] == "-" or len(text) == len("20240131")
        if may_be_iso and (moment := instant(text)):
            return moment
        if moment := self._date(text) or numeric_time(text):
            return moment
        hint = "write it like 2024-01-31 14:30:00, or give its format, as in --time-format '%d-%m-%Y %H:%M'"
        raise InputError(f"{text[:40]!r} is not a time", hint=hint)

    def as_formatted(self, text: str) -> datetime | None:
        """The time, if the text is one in the format that was given."""
        try:
            moment = datetime.strptime(text, self.time_format or "")
        except (ValueError, re.error):
            return None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    def _date(self, text: str) -> datetime | None:
        if not (dates := _dates(text, self._dates)):
            return None
        orders = {self._dates} if self._dates else self._orders - {"any"}
        if "any" not in dates and (len(orders) > 1 or (orders and not orders & dates.keys())):
            raise InputError(f"{text!r} is among dates in another order", hint="write all dates in one way")
        moment: datetime = _chosen(dates, orders, text, "--dates day-first or month-first")
        return moment


def typed_time(text: str, place: str, dates: DateOrder | None = None) -> str:
    """One time as a person types it, in ISO 8601. `place` is the option or field that it was typed in."""
    try:
        return CellParser(",", dates, None).time(" ".join(text.split())).isoformat()
    except InputError as error:
        raise InputError(error.message, place=place, hint="write it like 2024-01-31 14:30:00") from None


def looks_like_time(text: str) -> bool:
    """Whether the text has a date or a time of day in it, in whatever format."""
    return len(text) <= _LONGEST_TIME and bool(_TIME_LIKE.search(text) or _dates(text))


def _strptime_format(given: str) -> str:
    """Exports often name their format as Java and spreadsheets do, `dd-MM-yyyy HH:mm`, so that is taken too."""
    if "%" in given:
        return given
    return re.sub(r"'([^']*)'|([A-Za-z])\2*", lambda found: found[1] or _CODES.get(found[0], found[0]), given)


def _chosen(readings: dict[str, Any], likely: set[Any], text: str, option: str) -> Any:
    values = set(readings.values())
    if len(values) > 1:
        values = {value for way, value in readings.items() if way in likely}
    if len(values) != 1:
        raise InputError(f"{text!r} can be read in two ways", hint=f"say which with {option}")
    return values.pop()


def _numbers(text: str) -> dict[str, int | float]:
    readings: dict[str, int | float] = {}
    if text[0].isalpha():
        return readings
    if not text.isascii():
        text = "".join(str(unicodedata.decimal(c, c)) for c in text).translate(_WIDE_SIGNS)
    text = _LEDGER_NEGATIVE.sub(r"-\1\2", _CURRENCY.sub("", text, count=1))
    for mark, pattern in _NUMBERS.items():
        if pattern.fullmatch(text):
            digits = re.sub(f"[{_SPACES}{',' if mark == 'point' else '.'}]", "", text).replace(",", ".")
            number = float(digits)
            readings[mark] = int(number) if number.is_integer() else number
    return readings


def _dates(text: str, given: DateOrder | None = None) -> dict[str, datetime]:
    """Each order in which the text is a date; `any` where its form allows only one."""
    if not (found := _DATE.fullmatch(text)):
        return {}
    a, b, c = found["a"], found["b"], found["c"]
    if a.isalpha():
        orders = {"any": (c, a, b)}
    elif b.isalpha():
        orders = {"any": (a, b, c) if len(a) == 4 else (c, b, a)}
    elif found["mark"] == " " or (found["mark"] == "." and 4 not in (len(a), len(c)) and not found["hour"]):
        return {}  # a telephone number, or a version
    elif len(a) == 4:
        orders = {"any": (a, b, c)}
    elif found["mark"] == "." and given != "month-first":
        orders = {"any": (c, b, a)}
    else:
        orders = {"day-first": (c, b, a), "month-first": (c, a, b)}
    hour = int(found["hour"] or 0)
    if found["half"]:
        hour = hour % 12 + (12 if found["half"].lower() == "pm" else 0)
    clock = f"{hour:02}:{found['rest'] or '00'}{found['zone'] or ''}"
    moments = {order: instant(f"{_day(*parts)}T{clock}") for order, parts in orders.items()}
    return {order: moment for order, moment in moments.items() if moment}


def _day(year: str, month: str, day: str) -> str:
    if len(year) == 2:
        year = ("19" if year >= "69" else "20") + year  # the pivot that POSIX sets
    return f"{year}-{_MONTHS.get(month[:3].lower(), month):0>2}-{day:0>2}"


def numeric_time(text: str) -> datetime | None:
    """A spreadsheet's serial date, or Unix time in seconds, milliseconds, microseconds or nanoseconds."""
    if not re.fullmatch(r"\d{5,19}([.,]\d+)?", text):
        return None
    number = float(text.replace(",", "."))
    if _SPREADSHEET_DAYS[0] < number < _SPREADSHEET_DAYS[1]:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86400))
    while number >= _UNIX_SECONDS[1]:
        number /= 1000
    return datetime.fromtimestamp(number, UTC) if number >= _UNIX_SECONDS[0] else None
