"""Which layout a column of text has."""

from __future__ import annotations

import re
from collections import Counter

import numpy as np
import pyarrow as pa

from bird.table import arrow
from bird.table.temporal.layout import MONTHS, WEEKDAYS, ZONE, Layout
from bird.table.temporal.moments import Moments

_CLOCK = re.compile(rf"\d\d?:\d\d(:\d\d(?:([.,])\d+)?)?(?:(\s?)([AaPp][Mm]))?(?:(\s?)({ZONE}))?$")
# By the shape of a date, in which 4 is a year, 2 a number of one or two digits and b a month's name.
_ORDERS = {
    r"4([-/. ])2\1(2)": ["Ymd"],
    r"2([-/])2\1(4)": ["dmY", "mdY"],
    r"2([-/])2\1(2)": ["dmy", "mdy", "ymd"],
    r"2(\. ?)2\1(4)": ["dmY", "mdY"],
    r"2\.2\.2": ["dmy"],
    r"4[-/]2": ["Ym"],
    r"2[-/]4": ["mY"],
    r"2\W*b\W*4": ["dY"],
    r"2\W*b\W*2": ["dy"],
    r"b\W+2\W+4": ["dY"],
    r"4\W+b\W+2": ["Yd"],
    r"b\W+4|4\W+b": ["Y"],
    r"b-2": ["y"],
    r"4\W?Q2": ["Yq"],
    r"Q2\W4": ["qY"],
}
# Values whose date and time cannot be taken apart.
_WHOLE = {r"\d{6}": "%Y%m", r"\d{8}": "%Y%m%d", r"\d{12}": "%Y%m%d%H%M", r"\d{14}": "%Y%m%d%H%M%S"}
_WHOLE |= {r"\d{8}T\d{6}": "%Y%m%dT%H%M%S", r"\d{8}T\d{6}Z": "%Y%m%dT%H%M%S%z"}
_WHOLE[r"[A-Z][a-z]{2} [A-Z][a-z]{2} +\d\d? \d\d:\d\d:\d\d \d{4}"] = "%a %b %d %H:%M:%S %Y"  # as C's ctime writes
_NAMES = {name[:3].lower(): "b" for name in MONTHS} | {name[:3].lower(): "a" for name in WEEKDAYS}
_NAMES |= {name.lower(): "B" for name in MONTHS if name != "May"} | {name.lower(): "A" for name in WEEKDAYS}


def date_layouts(text: pa.Array) -> list[Layout]:
    """The layouts that read the most values. Several mean that the order of day and month is open."""
    found = [parts for value in _sample(text) if (parts := _describe(value))]
    if not found:
        return []
    dates = Counter(dates for dates, _ in found).most_common(1)[0][0]
    if full := next((other for other, _ in found if _short(other) == dates != other), None):
        dates = full  # May is its own abbreviation
    time = max((time for other, time in found if _short(other) == _short(dates)), key=len)
    layouts = [Layout(date + time) for date in dates]
    if len(layouts) == 1:
        return layouts
    n_read = [np.isfinite(layout.read(layout.parts(text)).days).sum() for layout in layouts]
    best = [layout for layout, n in zip(layouts, n_read, strict=True) if n == max(n_read)]
    # Nobody puts the month first between dots, and a short year comes first only if it cannot come last.
    return best[:1] if "." in dates[0] else best[:2] if best[:2] == layouts[:2] else best[:1]


def time_layout(text: pa.Array) -> Layout | None:
    found = [_clock(match) for value in _sample(text) if (match := _CLOCK.match(value)) and not match[6]]
    return Layout(max(found, key=len)) if found else None


def read_dates(text: pa.Array, layout: Layout | None) -> Moments:
    """Read by the given layout, and what does not have its shape by any other that leaves no doubt."""
    moments, pending = Moments.of(np.full(len(text), np.nan)), np.arange(len(text))
    for attempt in range(4):
        rest = text.take(pending)
        layouts = [layout] if layout and not attempt else date_layouts(rest)
        if len(layouts) != 1:
            break
        parts = layouts[0].parts(rest)
        moments.fill(layouts[0].read(parts), pending)
        pending = pending[arrow.flags(next(iter(parts.values())).is_null())]
    return moments


def _sample(text: pa.Array) -> list[str]:
    return [value.strip() for value in arrow.spread(text, 60).to_pylist() if value and len(value) < 60]


def _short(dates: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(re.sub(r"(%\^?)B", r"\1b", date) for date in dates)


def _describe(value: str) -> tuple[tuple[str, ...], str] | None:
    """The patterns that a value's date may have, and that of its time."""
    for shape, pattern in _WHOLE.items():
        if re.fullmatch(shape, value):
            return (pattern,), ""
    date, time = value, ""
    if clock := _CLOCK.search(value):
        date = re.sub(r"(T|,? +(at )?|[_:])$", "", value[: clock.start()])
        time = value[len(date) : clock.start()] + _clock(clock)
    patterns = _date_patterns(date)
    return (patterns, time) if patterns else None


def _clock(match: re.Match[str]) -> str:
    seconds, point, before_half, half, before_zone, zone = match.groups()
    pattern = ("%I" if half else "%H") + ":%M" + ":%S" * bool(seconds) + (f"{point}%f" if point else "")
    pattern += before_half + ("%p" if half.isupper() else "%P") if half else ""
    return pattern + (f"{before_zone}%z" if zone else "")


def _date_patterns(date: str) -> tuple[str, ...]:
    if "%" in date or "{" in date or "}" in date or re.fullmatch(r"\d\.\d+\.\d\d?|\d+\.\d\.\d\d?|\d{4}\W\d", date):
        return ()  # version numbers and serial codes
    shape, template = "", ""
    for token in re.findall(r"[0-9]+|[A-Za-z]+|.", date):
        if name := _NAMES.get(token.lower()):
            shape += name.lower()
            template += f"%{'^' * token.isupper()}{name}"
        elif token.isdigit():
            shape += {1: "2", 2: "2", 4: "4"}.get(len(token), "#")
            template += "%{}"
        else:
            shape += token
            template += token
    shape = re.sub(r"^a\W+", "", shape)
    orders = next((orders for known, orders in _ORDERS.items() if re.fullmatch(known, shape)), [])
    return tuple(template.format(*order) for order in orders if template.count("%{}") == len(order))
