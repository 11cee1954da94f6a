"""What every source of made-up values offers."""

from __future__ import annotations

from dataclasses import dataclass

import pyarrow as pa

from bird.table.draws import Draws


@dataclass(frozen=True, kw_only=True)
class Maker:
    """If `unique`, no two row numbers get the same value, and values grow longer once their shape is used up."""

    unique: bool = False

    def make(self, draws: Draws) -> pa.Array:
        raise NotImplementedError
