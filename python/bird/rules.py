"""Rules to declare in `Synthesizer(rules=[...])`."""

from bird.table.rules.declared import Combinations, EmptyWhen, Formula, Lookup, Off, Order, Predicate, Range

__all__ = ["Combinations", "EmptyWhen", "Formula", "Lookup", "Off", "Order", "Predicate", "Range"]
