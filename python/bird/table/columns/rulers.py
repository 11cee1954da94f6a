"""Finding the ruler whose whole counts most of a column's values lie on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bird.encoded import Array
from bird.table.columns.lattice import Curve, Ruler

LEAST_VALUES = 16
SINGLE_NOISE = 1e-7
_LEAST_SHARE = 0.5
_LEAST_NATS = 25.0  # Far more than the best of a thousand rulers gains by chance.
_MAX_CHANCE = 0.5
_SCREENED = 32
_WEIGHED = 1000
_WINDOW = 64
_BINS = 2048
# Usual counts to a unit. Dense values show any other in their spectrum.
_PARTS = np.concatenate([np.arange(1, 129), [255, 256, 360, 365, 365.25, 1440, 3600], 10.0 ** np.arange(3, 8)])
_CURVED_PARTS = (1.0, 10.0, 100.0)
_CURVES: tuple[Curve, ...] = ("log", "log10", "root")


@dataclass(frozen=True)
class Readings:
    """Distinct values in order, and how far storing each may have moved it."""

    values: Array
    errors: Array

    def spread(self, n: int) -> Readings:
        every = len(self.values) // n + 1
        return Readings(self.values[::every], self.errors[::every])

    def hits(self, ruler: Ruler) -> tuple[Array, Array]:
        """Which values lie at a whole count, and the chance of that for each."""
        # A curve is often computed in single precision.
        errors = self.errors + SINGLE_NOISE * np.abs(self.values) * bool(ruler.curve)
        counts = np.rint(ruler.counts(self.values))
        points = ruler.numbers(counts)
        widths = np.maximum(ruler.numbers(counts + 1) - points, errors)
        return np.abs(points - self.values) <= errors, np.nan_to_num(2 * errors / widths, nan=0.0)

    def share(self, ruler: Ruler) -> float:
        """The share of values that lie at a whole count, beyond those that chance puts there."""
        return _share(*_telling(*self.hits(ruler)))

    def evidence(self, ruler: Ruler) -> float:
        """The log of the ratio of likelihoods, with the ruler and without, or 0 if too few values lie on it."""
        hits, chances = _telling(*self.hits(ruler))
        share = min(_share(hits, chances), 1 - 1e-9)
        if share < _LEAST_SHARE or hits.sum() < LEAST_VALUES:
            return 0.0
        # A fitted unit and origin can pass through any two values.
        gains = np.sort(np.log(1 - share + share / np.maximum(chances[hits], 1e-16)))[:-2]
        return float(gains.sum() + np.count_nonzero(~hits) * np.log(1 - share))


def _telling(hits: Array, chances: Array) -> tuple[Array, Array]:
    return hits[chances <= _MAX_CHANCE], chances[chances <= _MAX_CHANCE]


def _share(hits: Array, chances: Array) -> float:
    return max(float((hits.sum() - chances.sum()) / (len(hits) - chances.sum())), 0.0) if len(hits) else 0.0


def find(readings: Readings) -> Ruler | None:
    """The ruler with the most evidence. One with round constants wins over a fitted one that does little better."""
    sample = readings.spread(_WEIGHED)
    options = [(sample.evidence(ruler), ruler) for ruler in _usual(readings.spread(_SCREENED))]
    options += [(0.98 * sample.evidence(ruler), ruler) for ruler in _measured(readings)]
    evidence, best = max(options, key=lambda option: option[0], default=(0.0, None))
    return best if evidence >= _LEAST_NATS else None


def _usual(few: Readings) -> Iterator[Ruler]:
    counts, reach = np.outer(_PARTS, few.values), np.outer(_PARTS, few.errors)
    hits = (np.abs(counts - np.rint(counts)) <= reach) & (2 * reach <= _MAX_CHANCE)
    gains = -np.log(np.where(hits, 2 * reach, 1)).sum(axis=1) * (hits.mean(axis=1) > 0.7 * _LEAST_SHARE)
    yield from (Ruler(parts=float(_PARTS[at])) for at in np.argsort(-gains)[:3] if gains[at] > 0)
    for curve in _CURVES:
        counts = np.outer(_CURVED_PARTS, Ruler(curve=curve, parts=100).counts(few.values) / 100)
        shares = np.mean(np.abs(counts - np.rint(counts)) < 0.1, axis=1)
        yield from (Ruler(parts=_CURVED_PARTS[at], curve=curve) for at in np.flatnonzero(shares > _LEAST_SHARE))


def _measured(readings: Readings) -> Iterator[Ruler]:
    """The ruler that the densest values keep time with, if any, carried on to the others."""
    values, n = readings.values, min(len(readings.values), _WINDOW)
    first = int(np.argmin(values[n - 1 :] - values[: len(values) - n + 1]))
    window = slice(first, first + n)
    ruler = _period(values[window], float(readings.errors[window].max()))
    while ruler and (ruler := _refitted(ruler, Readings(values[window], readings.errors[window]).spread(_WEIGHED))):
        if window.stop - window.start == len(values):
            yield _simplest(ruler, readings.spread(_WEIGHED))
            return
        n = window.stop - window.start
        window = slice(max(window.start - n, 0), min(window.stop + n, len(values)))


def _period(values: Array, error: float) -> Ruler | None:
    """From the lowest of the highest peaks in the spectrum of some neighbouring values."""
    width = (values[-1] - values[0]) / (_BINS - 1)
    spectrum = np.fft.rfft(np.bincount(np.rint((values - values[0]) / width).astype(np.intp)), 4 * _BINS)
    # No more values than steps fit in the window, and storing blurs steps that are too fine.
    lowest, highest = 2 * len(values), int(min(4 * _BINS * width * _MAX_CHANCE / (2 * error), 1.5 * _BINS))
    heights = np.abs(spectrum[lowest:highest])
    if heights.max(initial=0) < max(_LEAST_SHARE * len(values), 3 * len(values) ** 0.5):
        return None
    rise = int(np.argmax(heights > 0.85 * heights.max()))
    peak = lowest + rise + int(heights[rise : rise + 4].argmax())
    unit = float(4 * _BINS * width / peak)
    return Ruler(unit, origin=float(values[0] - np.angle(spectrum[peak]) / (2 * np.pi) * unit))


def _refitted(ruler: Ruler, readings: Readings) -> Ruler | None:
    """Least squares on the values that lie nearest to whole counts."""
    for _ in range(12):
        counts = np.rint(ruler.counts(readings.values))
        rests = readings.values - ruler.numbers(counts)
        misses = np.nan_to_num(np.abs(rests) / readings.errors, nan=np.inf)
        near = (misses <= max(2 * np.quantile(misses, 0.5, method="lower"), 1.5)) & ~np.isnan(counts)
        if len(np.unique(counts[near])) < LEAST_VALUES / 2:
            return None
        weights = np.minimum(np.median(readings.errors) / readings.errors[near], 1)
        slope, level = np.linalg.lstsq(np.vander(counts[near], 2) * weights[:, None], rests[near] * weights, None)[0]
        if abs(slope) > ruler.size / 2:
            return None
        ruler = Ruler(float(ruler.size + slope), origin=float(ruler.origin + level))
        if np.all(np.abs(slope * counts[near] + level) < 0.1 * readings.errors[near]):
            break
    return ruler if np.mean(misses <= 1.5) >= _LEAST_SHARE else None


def _simplest(fitted: Ruler, readings: Readings) -> Ruler:
    """The ruler with the fewest digits that does as well. Its origin is within half a step of 0, far from any value."""
    centre = float(fitted.numbers(np.rint(fitted.counts(readings.values[[len(readings.values) // 2]])))[0])
    if np.isnan(centre):
        centre = fitted.origin
    options = []
    for digits in range(16):
        size, parts = (float(f"{value:.{digits}e}") for value in (fitted.size, 1 / fitted.size))
        for ruler in (Ruler(size), Ruler(parts=parts)):
            origin = centre - round(centre / ruler.unit) * ruler.unit
            if abs(ruler.unit / fitted.size - 1) < 1e-3:
                options += [ruler, *(replace(ruler, origin=o) for o in (float(f"{origin:.{digits + 1}e}"), origin))]
    return max(options, key=lambda ruler: readings.hits(ruler)[0].sum() + 2 * (not ruler.origin))
