"""Finding the shapes that a column's codes share, and room in them away from the real codes."""

from __future__ import annotations

import math
import re
import string
from collections import defaultdict
from dataclasses import replace

import numpy as np

from bird.encoded import Array
from bird.table.cells import Cells
from bird.table.madeup.integers import MAX_DENSITY, quiet_digits
from bird.table.madeup.pattern import MAX_LENGTH, MAX_SHAPES, Pattern, Shape

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_ALPHABETS = {"0": string.digits, "A": string.ascii_uppercase, "a": string.ascii_lowercase}
_SAMPLE = 1000


def fit(cells: Cells, *, unique: bool, key: bool = False, is_phone: bool = False) -> Pattern | None:
    """The pattern of a column of text, or None if most of its values share no shape."""
    rows = np.unique(np.linspace(0, len(cells.distinct) - 1, _SAMPLE).astype(np.intp))
    sample = dict(zip(rows.tolist(), cells.distinct.take(rows).to_pylist(), strict=True))
    if all(re.fullmatch(UUID, value) for value in sample.values()):
        return Pattern(unique=unique, shapes=[_uuid(next(iter(sample.values())))])
    hexadecimal = all(re.fullmatch(r"(0x)?[0-9a-f:-]{8,}|[0-9A-F:-]{8,}", value) for value in sample.values())
    hexadecimal &= sum(bool(re.search(r"\d[a-fA-F]", value)) for value in sample.values()) > len(sample) / 2
    # A coarse shape does not tell letters from digits.
    for coarse in (True,) if hexadecimal else (False, True):
        groups = _groups(cells, sample, coarse)
        if sum(map(len, groups)) > len(sample) / 2:
            break
    else:
        return None
    whole, clear = [], []
    for group in groups:
        values = {i: sample[i] for i in group}
        places = _places(list(values.values()), coarse, is_phone, _shared(cells, group))
        whole.append(Shape(places, max(100 * len(group) // len(sample), 1)))
        clear.append(whole[-1] if coarse or is_phone else _clear_of_real(whole[-1], values, cells))
    shapes = [shape for shape in clear if shape]
    if not shapes:
        return Pattern(unique=unique, shapes=[_widened(whole)])
    # A key would sooner meet real keys than lose its shape.
    spare = _rest(whole[0], shapes[0]) if key and len(whole) == 1 else None
    return Pattern(unique=unique, shapes=shapes, spare=spare)


def _mask(value: str, coarse: bool) -> str:
    if coarse:
        return re.sub(r"[^\W_]", "0", value)
    return "".join("0" if c.isdigit() else "A" if c.isupper() else "a" if c.isalnum() else c for c in value)


def _shared(cells: Cells, group: list[int]) -> bool:
    chosen = np.zeros(len(cells.distinct), bool)
    chosen[group] = True
    return len(group) >= cells.min_count and cells.shared(chosen)


def _groups(cells: Cells, sample: dict[int, str], coarse: bool) -> list[list[int]]:
    """The sample by shape, the largest groups first. A few prefixes that nearly all values have split a shape."""
    by_mask: dict[str, list[int]] = defaultdict(list)
    for i, value in sample.items():
        if len(value) <= MAX_LENGTH:
            by_mask[_mask(value, coarse)].append(i)
    groups = []
    # A table too small to share anything still has a shape, if all its values agree on it.
    for mask, group in sorted(by_mask.items(), key=lambda item: (-len(item[1]), item[0]))[:MAX_SHAPES]:
        if not re.search("[0Aa]", mask) or not (len(by_mask) == 1 or _shared(cells, group)):
            continue
        by_prefix: dict[str, list[int]] = defaultdict(list)
        for i in group:
            by_prefix[re.split(r"[\W\d_]", sample[i], maxsplit=1)[0]].append(i)
        large = [part for _, part in sorted(by_prefix.items()) if len(part) >= len(group) / 10 and _shared(cells, part)]
        groups += large if sum(map(len, large)) >= 0.9 * len(group) else [group]
    return sorted(groups, key=len, reverse=True)[:MAX_SHAPES]


def _places(values: list[str], coarse: bool, is_phone: bool, shared: bool) -> list[str]:
    """Whole runs of letters or digits stay if all values have them, as in `INV-2024-`."""
    mask = _mask(values[0], coarse)
    seen = "".join(values)
    mixed = "".join(alphabet for alphabet in _ALPHABETS.values() if not set(alphabet).isdisjoint(seen))
    if coarse and re.fullmatch(r"[0-9a-fA-Fx\W]+", seen):
        mixed = re.sub("[g-zG-Z]", "", mixed)
    places = [(mixed or string.digits if coarse else _ALPHABETS[c]) if c in _ALPHABETS else c for c in mask]
    same = [shared and len(set(column)) == 1 for column in zip(*values, strict=True)]
    fixed = [range(*run.span()) for run in re.finditer(r"0+|[Aa]+", mask) if all(same[slice(*run.span())])]
    start = next((i for i, constant in enumerate(same) if not constant), 0)
    if is_phone or coarse:
        fixed.append(range(min(start, len(mask) - 8)))
    for i in (i for run in fixed for i in run):
        places[i] = values[0][i]
    return places


def _clear_of_real(shape: Shape, values: dict[int, str], cells: Cells) -> Shape | None:
    """The shape, with its longest number kept to first digits that few people have. None if it is crowded even so."""
    capacity = math.prod(map(len, shape.places))
    if capacity >= 10**12:
        return shape
    runs = re.finditer("0+", "".join("0" if place == string.digits else " " for place in shape.places))
    run = max(runs, key=lambda run: len(run[0]), default=None)
    if run and len(run[0]) >= 3:
        leading: Array = np.full(len(cells.distinct), -1)
        leading[list(values)] = [string.digits.find(value[run.start()]) for value in values.values()]
        # A number that real values never pad with zeros is not padded here either.
        possible = list(range(0 if (leading == 0).any() else 1, 10))
        if digits := quiet_digits(cells, leading, possible, capacity // 10):
            places = list(shape.places)
            places[run.start()] = "".join(map(str, digits))
            return replace(shape, places=places)
    return shape if len(cells.distinct) * shape.weight / 100 <= MAX_DENSITY * capacity else None


def _widened(shapes: list[Shape]) -> Shape:
    places = max((shape.places for shape in shapes), key=len)
    last = max((i for i, place in enumerate(places) if len(place) > 1), default=len(places) - 1) + 1
    return Shape([*places[:last], *[string.digits] * 2, *places[last:]][-MAX_LENGTH:])


def _rest(whole: Shape, part: Shape) -> Shape | None:
    """The values of `whole` that `part` leaves out, by narrowing one place."""
    pairs = zip(whole.places, part.places, strict=True)
    places = [place if place == kept else place.replace(kept, "") for place, kept in pairs]
    return None if whole == part else Shape(places)


def _uuid(example: str) -> Shape:
    places = [{"x": "0123456789abcdef", "y": "89ab"}.get(c, c) for c in "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx"]
    return Shape([place.upper() for place in places] if example.isupper() else places)
