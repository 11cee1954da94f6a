"""The time zone behind offsets from UTC that change with the season."""

from __future__ import annotations

import numpy as np

from bird.encoded import Array
from bird.table.temporal.moments import Moments

# One for each calendar of daylight saving in wide use.
ZONES = """
    Europe/London Europe/Berlin Europe/Athens Europe/Moscow Europe/Istanbul Atlantic/Azores
    America/St_Johns America/Halifax America/New_York America/Chicago America/Denver America/Los_Angeles
    America/Anchorage America/Mexico_City America/Havana America/Sao_Paulo America/Santiago America/Asuncion
    Australia/Sydney Australia/Adelaide Pacific/Auckland Asia/Jerusalem Asia/Beirut Asia/Tehran
    Africa/Cairo Africa/Casablanca
""".split()  # noqa: SIM905
TESTED_VALUES = 5000
LEAST_AGREEMENT = 0.995


def zone_of(moments: Moments) -> str:
    """The zone whose clocks showed these moments, or nothing if they come from several."""
    some = _sample(moments)
    if len(np.unique(some.offsets)) < 2:
        return ""
    agreements = {zone: some.in_zone(zone).offsets == some.offsets for zone in ZONES}
    best = max(ZONES, key=lambda zone: agreements[zone].sum())
    # A rare offset counts as much as a common one, or a few rows from elsewhere would pass for strays.
    is_explained = all(
        agreements[best][some.offsets == offset].mean() >= LEAST_AGREEMENT for offset in set(some.offsets)
    )
    return best if is_explained else ""


def seasons_of(moments: Moments, offsets: Array) -> list[str]:
    """For each offset among those of several places, a zone in one of whose seasons alone it occurs, or nothing.

    The zone's other offset must be among them too.
    """
    some = _sample(moments)
    clocks = {zone: some.in_zone(zone).offsets for zone in ZONES}
    seasonal = {zone: shown for zone, shown in clocks.items() if len(set(shown)) > 1 and set(shown) <= set(offsets)}

    def season(offset: float) -> str:
        own = some.offsets == offset
        return next((zone for zone, shown in seasonal.items() if own.any() and (shown[own] == offset).all()), "")

    return list(map(season, offsets))


def in_season(moments: Moments, zone: str) -> Array:
    """The offsets, with the zone's for the same wall clock in place of those that it did not have then."""
    on_the_wall = Moments.of(moments.days, moments.nanos).in_zone(zone).offsets
    return np.where(moments.in_zone(zone).offsets == moments.offsets, moments.offsets, on_the_wall)


def _sample(moments: Moments) -> Moments:
    known = np.flatnonzero(np.isfinite(moments.days + moments.offsets))
    return moments.take(known[:: len(known) // TESTED_VALUES + 1])
