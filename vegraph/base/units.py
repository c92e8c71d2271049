"""Counts, times and sizes as people read them."""

import math
from collections.abc import Mapping

LOG10_OF_2 = math.log10(2)
SECONDS_A_YEAR = 3.156e7
# The largest comes first.
TIME_UNITS = {"years": SECONDS_A_YEAR, "days": 86400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3, "µs": 1e-6}
SIZE_UNITS = {"TiB": 2**40, "GiB": 2**30, "MiB": 2**20, "KiB": 2**10, "B": 1}


def count(value: int | None, log2: float | None = None) -> str:
    """A count in full while it is short, and in scientific notation after that, however large."""
    if value is not None and value < 10**9:
        return f"{value:,}"
    log10 = math.log10(value) if value is not None else (log2 or 0.0) * LOG10_OF_2
    mantissa, carry = f"{10 ** (log10 % 1):.2e}".split("e")
    return f"{mantissa}e{math.floor(log10) + int(carry)}"


def seconds(value: float | None) -> str:
    if value is None:
        return "-"
    text = _in_unit(value, TIME_UNITS)
    return text[:-1] if text in ("1 years", "1 days") else text


def size(value: float | None) -> str:
    if value is None:
        return "-"
    return _in_unit(value, SIZE_UNITS)


def _in_unit(value: float, units: Mapping[str, float]) -> str:
    name = next((name for name, scale in units.items() if value >= scale), [*units][-1])
    scaled = value / units[name]
    digits = f"{scaled:.0f}" if 100 <= scaled < 10_000 else f"{scaled:.3g}"
    return f"{digits.replace('e+0', 'e').replace('e+', 'e')} {name}"
