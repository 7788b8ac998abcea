"""Dates as people write them in a question or an option, in English and Chinese."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from kbproj.base import clock
from kbproj.base.errors import UsageError
from kbproj.index.query import split_chinese

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_MONTH = rf"(?P<month>{_MONTHS.replace(' ', '|')}|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\.?)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_NUMBER = r"\d{1,3}|[一二两三四五六七八九十]{1,3}"
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "两": 2, "日": 7, "天": 7}
_COUNTS |= {"few": 3, "several": 5, "couple of": 2, "几": 3}
_STEPS_BACK = {"this": 0, "last": 1, "这": 0, "本": 0, "今": 0, "上": 1, "去": 1, "上上": 2, "前": 2}
_DAYS_BACK = {
    **dict.fromkeys(["today", "this morning", "this afternoon", "今天", "今日", "今早"], 0),
    **dict.fromkeys(["yesterday", "last night", "昨天", "昨日", "昨晚"], 1),
    **dict.fromkeys(["day before yesterday", "前天"], 2),
    "大前天": 3,
}
_SINCE_BEFORE, _SINCE_AFTER = re.compile(r"(?i)\bsince (?:the )?$"), re.compile(r"以来|至今|到现在")
_UNITS = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}


class Period(NamedTuple):
    """Whole days. `end` is the first day after it."""

    start: date
    end: date

    def times(self, zone: clock.Zone) -> tuple[int, int]:
        """Its start and end as event times."""
        start, end = (int(datetime.combine(day, time(), zone).timestamp() * 1000) for day in self)
        return start, end


def _number(text: str) -> int:
    if text.isascii() and text.isdigit():
        return int(text)
    if text in _COUNTS:
        return _COUNTS[text]
    tens, has_ten, ones = text.rpartition("十")
    digit = "零一二三四五六七八九".index
    return (10 * digit(tens or "一") if has_ten else 0) + digit(ones or "零")


def _days(start: date, count: int = 1) -> Period:
    return Period(start, start + timedelta(count))


def _month(year: int, month: int) -> Period:
    """`month` may lie outside 1 to 12."""
    start, end = (date(year + (at - 1) // 12, (at - 1) % 12 + 1, 1) for at in (month, month + 1))
    return Period(start, end)


def _back(today: date, unit: str, count: int) -> Period:
    match _UNITS.get(unit, unit):
        case "day":
            return _days(today - timedelta(count))
        case "week":
            return _days(today - timedelta(today.weekday() + 7 * count), 7)
        case "month":
            return _month(today.year, today.month - count)
    return Period(date(today.year - count, 1, 1), date(today.year - count + 1, 1, 1))


def _calendar(parts: dict[str, str], today: date) -> Period:
    """Without a year, the latest such day or month."""
    if "month" not in parts:
        return _back(today, "year", today.year - int(parts["year"]))
    names = [name[:3] for name in _MONTHS.split()]
    month = names.index(parts["month"][:3]) + 1 if parts["month"][:3] in names else _number(parts["month"])
    day = _number(parts.get("day", "1"))
    years_back = _STEPS_BACK[parts["step"]] if "step" in parts else (month, day) > (today.month, today.day)
    year = int(parts.get("year", today.year - years_back))
    first = date(year, month, day)
    return _days(first) if "day" in parts else _month(year, month)


def _weekday(parts: dict[str, str], today: date) -> Period:
    """ "Last Tuesday" is the latest one before today. "上周二" is that of the week before this."""
    names = _WEEKDAYS.split()
    weekday = names.index(parts["day"]) if parts["day"] in names else _number(parts["day"]) - 1
    if parts["day"] in names and "step" not in parts:
        return _days(today - timedelta((today.weekday() - weekday - 1) % 7 + 1))
    day = _back(today, "week", _STEPS_BACK[parts.get("step", "这")]).start + timedelta(weekday)
    return _days(day if day <= today or "step" in parts else day - timedelta(7))


def _ago(parts: dict[str, str], today: date) -> Period:
    return _back(today, parts["unit"], _number(parts["count"]))


def _lately(parts: dict[str, str], today: date) -> Period:
    length = {"day": 1, "week": 7, "month": 30}[_UNITS.get(parts["unit"], parts["unit"])]
    return Period(today - timedelta(length * _number(parts.get("count", "1"))), today + timedelta(1))


def _stepped(parts: dict[str, str], today: date) -> Period:
    return _back(today, parts["unit"], _STEPS_BACK[parts["step"]])


def _named_day(parts: dict[str, str], today: date) -> Period:
    return _back(today, "day", _DAYS_BACK[parts["name"]])


_COUNT = r"(?P<count>\d{1,3}|a|one|two|three|four|five|six|few|several|couple of)"
_WEEKDAY = rf"(?P<day>{_WEEKDAYS.replace(' ', '|')})"
_STEP = r"(?P<step>this|last)"
_FORMS: list[tuple[str, Callable[[dict[str, str], date], Period]]] = [
    (rf"(?<![\w./-]){_YEAR}[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?(?![\w/-]|\.\w)", _calendar),
    (rf"\b{_DAY}(?: of)? {_MONTH},? ?{_YEAR}\b", _calendar),
    (rf"\b{_MONTH} {_DAY}\b(?:,? ?{_YEAR}\b)?", _calendar),
    (rf"\b{_MONTH},? (?:of )?{_YEAR}\b", _calendar),
    (rf"\b(?:on (?:the )?){_DAY}(?: of)? {_MONTH}\b", _calendar),
    (rf"\b(?:in )?{_MONTH},? (?:of )?{_STEP} year\b", _calendar),
    (rf"\b(?:in|during|last|of|^|(?<=since )) ?{_MONTH}(?:$|(?<!^may)\b)", _calendar),
    (rf"\b(?:in|during) {_YEAR}\b", _calendar),
    (
        rf"(?:(?:{_YEAR}|(?P<step>今|去|前)) ?年的? ?)?(?P<month>{_NUMBER}) ?月份?(?: ?(?P<day>{_NUMBER}) ?[日号])?",
        _calendar,
    ),
    (rf"{_YEAR} ?年", _calendar),
    (rf"\b(?:on )?{_WEEKDAY},? (?:of )?{_STEP} week\b", _weekday),
    (rf"\b{_STEP} week(?:'s|,)? (?:on )?{_WEEKDAY}\b", _weekday),
    (rf"\b(?:last |on )?{_WEEKDAY}\b", _weekday),
    (r"(?P<step>上上|上|这|本)?个?(?:周|星期|礼拜)(?P<day>[一二三四五六日天])(?![起共些下直])", _weekday),
    (rf"\b(?:last|past) {_COUNT} (?P<unit>day|week|month)s\b", _lately),
    (r"\b(?:past|(?:in|over) the last) (?P<unit>day|week|month)\b", _lately),
    (rf"(?:最近|过去|近|这|前(?=几))(?P<count>{_NUMBER}|几) ?个?(?P<unit>天|周|星期|月)", _lately),
    (rf"\b{_COUNT} (?P<unit>day|week|month|year)s? ago\b", _ago),
    (rf"(?P<count>{_NUMBER}) ?个?(?P<unit>天|周|星期|月|年)[以之]?前", _ago),
    (rf"\b{_STEP} (?P<unit>week|month|year)\b", _stepped),
    (r"(?P<step>上上|上|这|本)个?(?P<unit>周|星期|礼拜|月)(?!期)", _stepped),
    (r"(?P<step>今|去|前)(?P<unit>年)", _stepped),
    (rf"(?<![a-z_.])(?:the )?(?P<name>{'|'.join(_DAYS_BACK)})(?![a-z_(])", _named_day),
]
"""The more exact forms come first."""


def _is_by_chance(before: str, named: str, after: str) -> bool:
    """Chinese has no spaces, so 目前天气 holds 前天 and 线上周报 holds 上周. Another word then has a part of it."""
    if before[-1:].isascii() or named[0] not in "上前本这近去":
        return False
    across = before[-1] + named[0], named[-1] + after[:1]
    words = split_chinese(before[-6:] + named + after[:6])
    return any(word in across and len(word) == 2 for word in words)


def take_period(text: str, today: date) -> tuple[Period | None, str]:
    """The period that a text names, and the text without those words."""
    for pattern, meaning in _FORMS:
        for found in re.finditer(pattern, text, re.IGNORECASE | re.ASCII):
            parts = {name: part.lower() for name, part in found.groupdict().items() if part}
            before, after = text[: found.start()], text[found.end() :]
            if _is_by_chance(before, found[0], after):
                continue
            try:
                period = meaning(parts, today)
            except ValueError:
                continue  # It only looks like one, as "2024-13" does.
            if _SINCE_BEFORE.search(before) or _SINCE_AFTER.match(after):
                period = Period(period.start, today + timedelta(1))
                before, after = _SINCE_BEFORE.sub("", before), _SINCE_AFTER.sub("", after, count=1)
            return period, f"{before} {after}"
    return None, text


def bound(text: str, today: date, zone: clock.Zone, *, is_end: bool) -> int:
    """The time at which an option's date starts or ends. It may also give a time of day."""
    if ":" in text and (moment := clock.parse(text, zone)) is not None:
        return moment
    period, rest = take_period(text.strip(), today)
    if period is None or rest.strip():
        raise UsageError(f"{text!r} is no date; try 2026-11-10, yesterday, last week or 上周")
    start, end = period.times(zone)
    return end if is_end else start
