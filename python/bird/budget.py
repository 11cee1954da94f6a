"""One budget, on either of two clocks."""

from __future__ import annotations

import time


class Budget:
    """Seconds to spend.

    On the work clock, time passes only when `spend` is told of work, in the seconds that it takes on two cores of a
    current server; a fit then does not depend on how loaded the machine is. On the wall clock it passes by itself.
    """

    def __init__(
        self, seconds: float, *, wall: bool = False, closing: bool = False, horizon: float | None = None
    ) -> None:
        self.seconds = seconds
        self.wall = wall
        self.closing = closing
        """Whether this is a generator's last slice, so that it should leave itself ready to be sampled for good."""
        self.horizon = seconds if horizon is None else horizon
        """The seconds that a generator can hope for in all, by which it may size itself and its set-up."""
        self._work = 0.0
        self._start = time.monotonic()
        self._parent: Budget | None = None

    @property
    def spent(self) -> float:
        return time.monotonic() - self._start if self.wall else self._work

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    def spend(self, work: float) -> None:
        """Count work, estimated from sizes and never measured."""
        self._work += work
        if self._parent is not None:
            self._parent.spend(work)

    def part(self, seconds: float, *, closing: bool = False, horizon: float | None = None) -> Budget:
        """A slice that starts now, and whose spending also counts here."""
        part = Budget(min(seconds, self.left), wall=self.wall, closing=closing, horizon=horizon or self.horizon)
        part._parent = self
        return part
