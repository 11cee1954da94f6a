"""Numbers, also as text: `1200.5`, `$1,200.50`, `1.200,50 €`, `12%`, `(30.00)`."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bird.encoded import Array
from bird.table import arrow, headers
from bird.table.cells import Cells
from bird.table.columns.base import Declined
from bird.table.columns.quantity import Notation, Quantity
from bird.table.headers import Header
from bird.table.stored import require

_PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|kr\.?|zł"
_UNIT = r"%|‰|°[CF]?|[kmµ]?g|[kcm]?m|[md]?[lL]|lbs?|oz|mi|ft|mph|km/h|kWh?|[kKMGT]B|ms|s|min|h|hours|days|months|years"
# Any other unit must stand apart or follow a fraction, since a letter on a whole number makes a code.
_ANY_UNIT = r"(?: |(?<=[.,]\d)|(?<=[.,]\d\d)|(?<=[.,]\d{3}))(?:[^\W\d]|[%°/])[\w%°/^]{0,11}"
_AFFIXES = r"[-+(]?((?:{currency})\s?)?[-+]?[\d.,'\s]*\d(\s?(?:{currency}|{unit})|{other})?\)?"
_KNOWN_AFFIXES = re.compile(_AFFIXES.format(currency=_CURRENCY, unit=_UNIT, other=""))
_ANY_AFFIXES = re.compile(_AFFIXES.format(currency=_CURRENCY, unit=_UNIT, other=_ANY_UNIT))
_MEASURED_VALUES = 20  # With fewer, `3 stars` is a label.
# Thousands and decimal marks. `1,200` alone is read the first way that fits.
_MARKS = [("", "."), (",", "."), ("", ","), (".", ","), ("'", ".")]
_MARKS += [(space, point) for space in " \u00a0\u202f" for point in ",."]


@dataclass(kw_only=True)
class Number(Quantity):
    kind = "number"

    def _remedy(self) -> str:
        return "give a number"


def fit(cells: Cells, *, declared: bool = False) -> Number:
    if not declared and _are_codes(cells):
        raise Declined("its digits are codes")
    if arrow.is_numeric(cells.distinct):
        # Only infinities can be unreadable here, and they are no reason to decline.
        return Number.fit(cells, Native(), "numbers", declared=True)
    if not arrow.is_text(cells.distinct):
        raise Declined("its values are not numbers")
    return Number.fit(cells, _spelling(cells, declared), "numbers", declared=declared)


def _are_codes(cells: Cells) -> bool:
    """Digits kept as text under a header such as `zip`, or repeated integers too long for a float."""
    if arrow.is_text(cells.distinct):
        shape = r"\d+" if Header.of(cells.label).last in headers.CODES else r"\d{17,}"
        return bool(arrow.matches(arrow.spread(cells.distinct), shape).all())
    repeats = pa.types.is_integer(cells.distinct.type) and 2 * len(cells.distinct) < cells.n_filled
    return repeats and np.median(arrow.floats(cells.distinct)) > 2**53


@dataclass(frozen=True)
class Native(Notation):
    def read(self, values: pa.Array) -> Array:
        if arrow.is_numeric(values):
            return arrow.floats(values)
        if not arrow.is_text(values):
            return np.full(len(values), np.nan)
        return arrow.floats(arrow.extract(values, f"(?P<number>{_PLAIN})")["number"])

    def write(self, numbers: Array, type: pa.DataType) -> pa.Array:
        if not pa.types.is_integer(type):
            return pa.array(numbers, from_pandas=True).cast(type, safe=False)
        limits = np.iinfo(type.to_pandas_dtype())
        whole = np.clip(numbers, limits.min, np.nextafter(limits.max + 1.0, 0))
        gaps = np.isnan(whole)
        if not gaps.any():
            return pa.array(whole.astype(limits.dtype))
        whole[gaps] = 0
        return pa.array(whole.astype(limits.dtype), mask=gaps)


@dataclass(frozen=True)
class Spelled(Notation):
    """Text with at least `decimals` decimals and `width` digits before them."""

    prefix: str = ""
    suffix: str = ""
    thousands: str = ""
    point: str = "."
    decimals: int = 0
    width: int = 1
    plus: bool = False
    minus: Literal["first", "after prefix", "brackets"] = "first"

    def __post_init__(self) -> None:
        require(0 <= self.decimals <= 99 and 0 <= self.width <= 99, "a number's width")
        require((self.thousands, self.point) in _MARKS, "a number's punctuation")

    def parts(self, text: pa.Array) -> dict[str, pa.Array]:
        prefix, suffix, mark, point = map(arrow.escape, (self.prefix, self.suffix, self.thousands, self.point))
        whole = rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+|\d*" if mark else r"\d*"
        return arrow.extract(
            text,
            rf"(?P<sign>[-+(]?)(?:{prefix})?(?P<inner>[-+]?)(?P<whole>{whole})(?:{point}(?P<fraction>\d+))?"
            rf"(?P<power>[eE][-+]?\d{{1,3}})?(?:{suffix})?\)?",
        )

    def read_own(self, text: pa.Array) -> Array:
        parts = self.parts(text)
        whole = pc.replace_substring(parts["whole"], self.thousands, "") if self.thousands else parts["whole"]
        sizes = arrow.floats(arrow.join("0", whole, ".", parts["fraction"], "0", parts["power"]))
        negative = arrow.matches(arrow.join(parts["sign"], parts["inner"]), r"[-(].?|.?-")
        has_digits = arrow.matches(arrow.join(whole, parts["fraction"]), r"\d+")
        return np.where(has_digits, np.where(negative, -sizes, sizes), np.nan)

    def read(self, values: pa.Array) -> Array:
        numbers = self.read_own(values) if arrow.is_text(values) else np.full(len(values), np.nan)
        return np.where(np.isnan(numbers), Native().read(values), numbers) if np.isnan(numbers).any() else numbers

    def write(self, numbers: Array, type: pa.DataType) -> pa.Array:
        return arrow.once_each(self._spell, numbers)

    def _spell(self, numbers: Array) -> pa.Array:
        shortest = pa.array(np.abs(numbers)).cast(pa.string())
        powers = arrow.matches(shortest, ".*e.*")
        if powers.any():
            in_full = [np.format_float_positional(size, trim="-") for size in np.abs(numbers[powers])]
            shortest = pc.replace_with_mask(shortest, pa.array(powers), pa.array(in_full))
        parts = arrow.extract(shortest, r"(?P<whole>\d+)\.?(?P<fraction>\d*)")
        whole, fraction = (
            pc.utf8_lpad(parts["whole"], self.width, "0"),
            pc.utf8_rpad(parts["fraction"], self.decimals, "0"),
        )
        if self.thousands:
            backwards = pc.replace_substring_regex(pc.utf8_reverse(whole), r"(\d{3})", rf"\1{self.thousands}")
            whole = pc.utf8_ltrim(pc.utf8_reverse(backwards), self.thousands)
        point = pc.if_else(pc.equal(fraction, ""), "", self.point)
        below = {"first": f"-{self.prefix}", "after prefix": f"{self.prefix}-", "brackets": f"({self.prefix}"}
        before = pa.array([below[self.minus], self.prefix, "+" * self.plus + self.prefix])
        after = pa.array([self.suffix + ")" * (self.minus == "brackets"), self.suffix, self.suffix])
        signs = np.sign(numbers).astype(np.int64) + 1
        return arrow.join(before.take(signs), whole, point, fraction, after.take(signs))


def _spelling(cells: Cells, declared: bool) -> Spelled:
    sample = arrow.spread(cells.distinct)
    shape = _ANY_AFFIXES if declared or len(sample) >= _MEASURED_VALUES else _KNOWN_AFFIXES
    found = (shape.fullmatch(text.strip()) for text in sample.to_pylist() if len(text) < 100)
    affixes = Counter(match.groups("") for match in found if match)
    if not affixes and np.isnan(Native().read(sample)).all():
        raise Declined("its values are not numbers")
    prefix, suffix = max(affixes, key=affixes.__getitem__, default=("", ""))
    if not _KNOWN_AFFIXES.fullmatch(f"{prefix}0{suffix}") and 2 * affixes[prefix, suffix] <= len(sample):
        prefix, suffix = "", ""  # Most values must have it, or it is a stray word.
    options = [Spelled(prefix, suffix, thousands, point) for thousands, point in _MARKS]
    if prefix or suffix:
        # A sample of small amounts shows no thousands mark, so count on all the values.
        sample = cells.distinct
    best, n_read = options[0], -1
    for option in options:
        if (n := np.isfinite(option.read_own(sample)).sum()) > n_read:
            best, n_read = option, n
        if n_read == len(sample):
            break
    if not best.thousands:
        grouped = replace(best, thousands="," if best.point == "." else ".")
        best = max(best, grouped, key=lambda option: np.isfinite(option.read_own(cells.distinct)).sum())
    return _with_habits(best, arrow.select(cells.distinct, np.isfinite(best.read_own(cells.distinct))), declared)


def _with_habits(spelled: Spelled, text: pa.Array, declared: bool) -> Spelled:
    if not len(text):
        return spelled
    parts = spelled.parts(text)
    zeros = arrow.matches(parts["whole"], r"0\d+").any()
    if zeros and not declared:
        raise Declined("leading zeros mark codes, not numbers")
    widths, decimals = (pc.utf8_length(parts[name]).to_numpy() for name in ("whole", "fraction"))
    # Decimals are fixed if the last one is sometimes a zero that could have been left out.
    padded = decimals[arrow.matches(parts["fraction"], r"\d*0")]
    signs = set(parts["sign"].unique().to_pylist())
    inner = "-" in parts["inner"].unique().to_pylist()
    return replace(
        spelled,
        decimals=min(int(np.median(padded) if len(padded) else decimals.min()), 99),
        width=min(int(widths.min()), 99) if zeros else 1,
        plus="+" in signs,
        minus="brackets" if "(" in signs else "after prefix" if inner else "first",
    )
