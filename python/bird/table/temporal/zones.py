"""The time zone behind offsets from UTC that change with the season."""

from __future__ import annotations

import numpy as np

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
    known = np.flatnonzero(np.isfinite(moments.days + moments.offsets))
    known = known[:: len(known) // TESTED_VALUES + 1]
    some = Moments(moments.days[known], moments.nanos[known], moments.offsets[known])
    if len(np.unique(some.offsets)) < 2:
        return ""
    agreements = {zone: some.in_zone(zone).offsets == some.offsets for zone in ZONES}
    best = max(ZONES, key=lambda zone: agreements[zone].sum())
    # A rare offset counts as much as a common one, or a few rows from elsewhere would pass for strays.
    is_explained = all(
        agreements[best][some.offsets == offset].mean() >= LEAST_AGREEMENT for offset in set(some.offsets)
    )
    return best if is_explained else ""
