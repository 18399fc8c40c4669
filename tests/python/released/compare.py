"""What would break a program that was written against a release. Additions do not."""

from collections.abc import Iterator
from operator import eq, ge, le

from released.places import LOWER_BOUNDS, UPPER_BOUNDS, Place, places
from released.record import Surface


def breaks(released: Surface, current: Surface) -> list[str]:
    before, now = places(released), places(current)
    found = []
    for address in before | now:
        # What lies within a place that came or went needs no word of its own.
        if len(address) > 1 and not (address[:-1] in before and address[:-1] in now):
            continue
        found += [f"{' > '.join(address)}: {fault}" for fault in faults(before.get(address), now.get(address))]
    return found


def faults(before: Place | None, now: Place | None) -> Iterator[str]:
    if now is None:
        yield "is gone"
    elif before is None:
        if now.is_input and now.required:
            yield "is new, and required"
    else:
        yield from narrowed_input(before, now) if now.is_input else weakened_output(before, now)
        if before.values and now.values and (dropped := before.values - now.values):
            yield f"has dropped {listed(dropped)}"
        for name, value in before.fixed.items():
            if now.fixed.get(name) != value:
                yield f"has changed its {name} from {value} to {now.fixed.get(name)}"


def narrowed_input(before: Place, now: Place) -> Iterator[str]:
    """We must still take all that we took."""
    if now.required and not before.required:
        yield "is now required"
    if not covers(now.types, before.types):
        yield f"took {listed(before.types)}, and now takes {listed(now.types)}"
    if now.values and not before.values:
        yield f"now takes only {listed(now.values)}"
    for name, limit in now.limits.items():
        allows_as_much = le if name in LOWER_BOUNDS else ge if name in UPPER_BOUNDS else eq
        if name not in before.limits or not allows_as_much(limit, before.limits[name]):
            yield f"has a stricter {name}: {limit}"


def weakened_output(before: Place, now: Place) -> Iterator[str]:
    """We must still give all that we gave, in the same form. A list of values may grow, as the manual says."""
    if before.required and not now.required:
        yield "may now be missing"
    if not covers(before.types, now.types):
        yield f"gave {listed(before.types)}, and now gives {listed(now.types)}"


def covers(wider: frozenset[str] | None, narrower: frozenset[str] | None) -> bool:
    return wider is None or (narrower is not None and narrower <= wider)


def listed(words: frozenset[object] | None) -> str:
    return "anything" if words is None else " or ".join(sorted(map(str, words)))
