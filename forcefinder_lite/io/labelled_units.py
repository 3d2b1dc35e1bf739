"""From the unit on a function's axis, such as ``g²/Hz`` or ``(m/s)/N``, to those of its DOFs."""

import re
from functools import lru_cache

from ..data.units import motion_order, parse, ratio

_DRIVES = ("N", "N*m", "V", "A", "Pa")
_SQUARED = re.compile(
    r"(?:\((?P<compound>.+)\)|(?P<name>[^\W\d]+))\s*(?:\^2|\*\*2|²|2)(?:\s*/\s*Hz)?", re.IGNORECASE
)


@lru_cache(maxsize=1024)
def ends_of_ratio(numerator: str, denominator: str) -> tuple[str, str]:
    """The units of an FRF's response and source. Some systems put both in the numerator."""
    splits = [(numerator[: m.start()], numerator[m.end() :]) for m in re.finditer("/", numerator)]
    if inverted := re.fullmatch(r"\(1/(.+?)\)\s*\*\s*(.+)", numerator):
        splits = [(inverted[2], inverted[1])]
    if numerator.lower() == "1/kg":
        splits = [("m/s²", "N")]
    for above, below in splits:
        is_source = motion_order(below) is not None or any(ratio(below, d) for d in _DRIVES)
        if is_source and (not denominator or ratio(below, denominator) == 1):
            return _unbracketed(above), _unbracketed(below)
    return numerator, denominator


def density_unit(first: str, second: str) -> str:
    """The unit of the cross-power spectral density of two channels."""
    if not (first and second):
        return ""
    first, second = (unit if unit.isalpha() else f"({unit})" for unit in (first, second))
    return f"{first}^2/Hz" if first == second else f"{first}*{second}/Hz"


def root_of_power(unit: str) -> str:
    """The unit of a channel, from that of its autospectrum. Some systems give it unsquared."""
    if squared := _SQUARED.fullmatch(unit):
        return squared["compound"] or squared["name"]
    for power in parse(unit), parse(unit).times(parse("Hz")):
        if power.powers and all(exponent % 2 == 0 for _, exponent in power.powers):
            bases = [f"{base}^{exponent // 2}" for base, exponent in sorted(power.powers)]
            return "*".join([f"{power.size**0.5:.15g}", *bases]).removeprefix("1*")
    return unit


@lru_cache(maxsize=1024)
def density_factor(unit: str, first: str, second: str, bandwidth: float | None) -> float:
    """What turns values in `unit` into the density of channels in `first` and `second`."""
    given, power = parse(unit), parse(first).times(parse(second))
    if not (unit and first and second and given.is_known):
        return 1.0
    if given.powers == power.times(parse("Hz"), -1).powers:
        return given.size / power.size
    if given.powers == power.powers:
        if bandwidth is None:
            raise ValueError(
                f"it is a power in {unit!r}, and a CPSD is a density, per Hz. Give the noise "
                "bandwidth of a line in Hz as bandwidth=: the line spacing, times 1.5 for Hann."
            )
        return given.size / power.size / bandwidth
    if 1 in (ratio(unit, first), ratio(unit, second)):
        return 1.0
    raise ValueError(
        f"it is in {unit!r}, but its autospectra call for {density_unit(first, second)!r}. "
        "Correct the units in the export."
    )


def _unbracketed(unit: str) -> str:
    inner = re.fullmatch(r"\s*\(([^()]*)\)\s*", unit)
    return (inner[1] if inner else unit).strip()
