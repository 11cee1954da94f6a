"""Reading and writing dates and times in one layout, a whole array at a time.

`strftime` and `strptime` would lose what a column must keep: unpadded numbers, the digits of a fraction, the spelling
of a zone, and years outside 1677 to 2262.
"""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bird.encoded import Array
from bird.table import arrow
from bird.table.stored import require
from bird.table.temporal.moments import SECOND, Moments, month_starts, months_and_days

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
# Hours east of UTC. A name that several zones use has its commonest meaning, which matters only beside other zones.
_ZONE_NAMES: dict[str, float] = {
    "Z": 0,
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
}
_ZONE_NAMES |= {"EEST": 3, "MSK": 3, "IST": 5.5, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}
_ZONE_NAMES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONE_NAMES |= {"NZST": 12, "NZDT": 13}
ZONE = rf"(?:UTC|GMT)[+-]\d\d?(?::?\d\d)?|[+-]\d\d(?::?\d\d)?|{'|'.join(_ZONE_NAMES)}"

_TOKEN = re.compile(r"%[-^]?.|[^%]+|%", re.DOTALL)
_DATE, _TIME, _NUMBERS = "YymdbBaAq", "HIMSfpP", "ymdHIMS"
_SHAPES = {"Y": r"\d{4}", "y": r"\d\d", "q": "[1-4]", "f": r"\d{1,9}", "z": ZONE}
_SHAPES |= dict.fromkeys("bBaA", "[A-Za-z]{3,9}") | dict.fromkeys("pP", "[AaPp][Mm]")


@dataclass(frozen=True)
class Layout:
    """A pattern as for `strftime`, with `%-d` for no padding, `%^b` for capitals, `%P` for am/pm and `%q` for quarters.

    `%f` has `fraction` digits, and `%y` is one of the hundred years from `first_year`. Reading is lenient: padding,
    seconds, the zone and the whole time may be absent.
    """

    pattern: str
    fraction: int = 6
    first_year: int = 1969

    def __post_init__(self) -> None:
        letters = [_letter(token) for token in self._tokens if token.startswith("%")]
        known = set(letters) <= {*_DATE, *_TIME, "z"} and len(set(letters)) == len(letters)
        require(known and letters and 1 <= self.fraction <= 9, f"the format {self.pattern!r}")

    @property
    def _tokens(self) -> list[str]:
        return _TOKEN.findall(self.pattern)

    def has(self, letters: str) -> bool:
        return any(_letter(token) in set(letters) for token in self._tokens)

    def parts(self, text: pa.Array) -> dict[str, pa.Array]:
        """The text of each directive, by its letter."""
        compact = re.search(rf"%-?[Y{_NUMBERS}]%-?[Y{_NUMBERS}]", self.pattern)
        number = r"\d\d" if compact else r"\d\d?"
        regex, lead, open_time = "", "", False
        for token in self._tokens:
            if not (letter := _letter(token)):
                lead = " +".join(map(arrow.escape, token.split(" ")))
                continue
            group = f"{lead}(?P<{letter}>{_SHAPES.get(letter, number)})"
            starts_time = letter in "HI" and bool(regex) and not compact and self._tokens[-1][-1] not in "Yy"
            regex += f"(?:{group}" if starts_time else f"(?:{group})?" if letter in "Sfz" and not compact else group
            lead, open_time = "", open_time or starts_time
        return arrow.extract(text, regex + lead + ")?" * open_time)

    def read(self, parts: dict[str, pa.Array]) -> Moments:
        """The moments of `parts`, with a gap for any that is not on the calendar or the clock."""
        unmatched = np.where(arrow.flags(next(iter(parts.values())).is_null()), np.nan, 0)
        numbers = {key: np.nan_to_num(arrow.digits(text)) for key, text in parts.items() if key in "Yq" + _NUMBERS}
        nanos = _read_time(parts, numbers)
        offsets = offsets_of(parts["z"]) if "z" in parts else np.nan
        return Moments.of(unmatched + _read_date(parts, numbers, self.first_year) + nanos * 0, nanos, offsets)

    def with_habits(self, parts: dict[str, pa.Array]) -> Layout:
        """The layout with the padding and fraction that the values have."""
        pattern, fraction = self.pattern, self.fraction
        for letter in set(parts) & set("mdHI"):
            if 2 * arrow.matches(parts[letter], r"\d").sum() > arrow.matches(parts[letter], r"0?\d").sum():
                pattern = pattern.replace(f"%{letter}", f"%-{letter}")
        if "f" in parts:
            fraction = pc.max(pc.utf8_length(parts["f"])).as_py() or 1
        return replace(self, pattern=pattern, fraction=fraction)

    def write(self, moments: Moments, zones: pa.Array | str = "") -> pa.Array:
        """The date and the time are each spelled once for every value that they take."""
        pieces = []
        for on_calendar, tokens in self._runs():
            if on_calendar is None:
                pieces.append(zones)
            else:
                numbers = moments.days if on_calendar else moments.nanos
                pieces.append(arrow.once_each(lambda distinct, run=tokens: self._spell(run, distinct), numbers))  # type: ignore[misc]
        return pieces[0] if len(pieces) == 1 else arrow.join(*pieces)

    def _runs(self) -> list[tuple[bool | None, list[str]]]:
        """The tokens in runs of the date (True), the time (False) and the zone (None)."""
        sides: list[bool | None] = []
        side: bool | None = self.has(_DATE)
        for token in self._tokens:
            if letter := _letter(token):
                side = None if letter == "z" else letter in _DATE
            elif side is None:
                side = False
            sides.append(side)
        runs = itertools.groupby(zip(sides, self._tokens, strict=True), key=lambda pair: pair[0])
        return [(side, [token for _, token in pairs]) for side, pairs in runs]

    def _spell(self, tokens: list[str], numbers: Array) -> pa.Array:
        numbers = numbers.astype(np.int64)
        pieces = [self._piece(token, numbers) if _letter(token) else token for token in tokens]
        return arrow.join(pa.repeat("", len(numbers)), *pieces)

    def _piece(self, token: str, numbers: Array) -> pa.Array:
        letter = _letter(token)
        if letter == "f":
            return arrow.padded(numbers % SECOND // 10 ** (9 - self.fraction), self.fraction)
        values = _date_part(letter, numbers) if letter in _DATE else _time_part(letter, numbers // SECOND)
        if letter in "pP":
            return pa.array(["AM", "PM"] if letter == "p" else ["am", "pm"]).take(values)
        if letter in "bBaA":
            names = [name if letter.isupper() else name[:3] for name in (MONTHS if letter in "bB" else WEEKDAYS)]
            return pa.array([name.upper() if "^" in token else name for name in names]).take(values)
        return arrow.padded(values, 1 if "-" in token else {"Y": 4, "q": 1}.get(letter, 2))


def offsets_of(zones: pa.Array) -> Array:
    """Seconds east of UTC for spellings such as `Z`, `CET`, `GMT+1` and `+01:00`, and NaN for none."""
    parts = arrow.extract(zones, r"(?P<name>[A-Z]*)(?:(?P<sign>[+-])(?P<hours>\d\d??):?(?P<minutes>(?:\d\d)?))?")
    seconds = arrow.digits(parts["hours"]) * 3600 + arrow.digits(parts["minutes"]) * 60
    named = arrow.floats(
        pa.array(list(_ZONE_NAMES.values())).take(pc.index_in(parts["name"], pa.array(list(_ZONE_NAMES))))
    )
    return np.select(
        [arrow.matches(parts["sign"], "-"), arrow.matches(parts["sign"], r"\+")], [-seconds, seconds], 3600 * named
    )


def _letter(token: str) -> str:
    return token[-1] if token.startswith("%") else ""


def _read_date(parts: dict[str, pa.Array], numbers: dict[str, Array], first_year: int) -> Array:
    zero = np.zeros(len(next(iter(parts.values()))))
    years = (numbers["y"] - first_year) % 100 + first_year if "y" in numbers else numbers.get("Y", zero + 1970)
    months = numbers["q"] * 3 - 2 if "q" in numbers else numbers.get("m", zero + 1)
    for letter in set(parts) & set("bB"):
        spellings = pa.array([name.lower()[:length] for length in (3, 4, 9) for name in MONTHS])
        months = np.nan_to_num(arrow.floats(pc.index_in(pc.utf8_lower(parts[letter]), spellings)) % 12 + 1)
    since_1970, in_month = (years - 1970) * 12 + months - 1, numbers.get("d", zero + 1)
    days = month_starts(since_1970) + in_month - 1
    valid = (years >= 1) & (months >= 1) & (months <= 12) & (in_month >= 1) & (days < month_starts(since_1970 + 1))
    return np.where(valid, days, np.nan)


def _read_time(parts: dict[str, pa.Array], numbers: dict[str, Array]) -> Array:
    zero = np.zeros(len(next(iter(parts.values()))))
    hours, minutes, seconds = numbers.get("H", numbers.get("I", zero)), numbers.get("M", zero), numbers.get("S", zero)
    valid = (hours < (13 if "I" in numbers else 24)) & (minutes < 60) & (seconds < 60)
    for letter in set(parts) & set("pP"):
        hours = hours % 12 + 12 * arrow.matches(parts[letter], "[Pp].")
    fraction = arrow.floats(pc.utf8_rpad(parts["f"], 9, "0")) if "f" in parts else 0
    return np.where(valid, (hours * 3600 + minutes * 60 + seconds) * SECOND + fraction, np.nan)


def _date_part(letter: str, days: Array) -> Array:
    if letter in "aA":
        return (days + 3) % 7
    months, in_month = months_and_days(days)
    years, month = months // 12 + 1970, months % 12
    return {"Y": years, "y": years % 100, "m": month + 1, "d": in_month + 1, "q": month // 3 + 1}.get(letter, month)


def _time_part(letter: str, seconds: Array) -> Array:
    hours = seconds // 3600 % 24
    return {"H": hours, "I": (hours + 11) % 12 + 1, "M": seconds // 60 % 60, "S": seconds % 60}.get(letter, hours // 12)
