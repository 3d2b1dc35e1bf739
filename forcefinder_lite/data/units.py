"""Units of measurement, in the spellings that test systems write."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

Units = tuple[str, ...] | None  # one for each channel; an empty string is an unknown unit

_GRAVITY, _POUND, _INCH = 9.80665, 4.4482216152605, 0.0254

# In vibration testing g is never a gram, and lb is never a mass. The angle and the strain count
# as dimensions, so that rad/s is not taken for Hz.
_SIZES: dict[str, dict[str, float]] = {
    "m": {"m meter metre meters metres": 1, "cm": 1e-2, "mm": 1e-3, "um micron microns": 1e-6}
    | {"nm": 1e-9, "in inch inches": _INCH, "mil mils": _INCH / 1e3, "ft foot feet": 12 * _INCH},
    "s": {"s sec secs second seconds": 1, "ms msec": 1e-3, "us": 1e-6, "min": 60},
    "N": {"N newton newtons": 1, "mN": 1e-3, "cN": 1e-2, "daN": 10, "kN": 1e3, "MN": 1e6}
    | {"lbf lb lbs": _POUND, "ozf": _POUND / 16, "kip": 1e3 * _POUND, "kgf kp": _GRAVITY}
    | {"pdl": 0.138254954376},
    "V": {"V volt volts": 1, "mV": 1e-3, "uV": 1e-6, "kV": 1e3},
    "A": {"A amp amps": 1, "mA": 1e-3},
    "rad": {"rad radian radians": 1, "mrad": 1e-3, "urad": 1e-6, "deg °": math.pi / 180},
    "strain": {"strain ε": 1, "microstrain ustrain uε ue": 1e-6},
    "1/s": {"Hz": 1, "kHz": 1e3},
    "m/s": {"ips": _INCH},
    "m/s2": {"g gn gs": _GRAVITY, "mg": _GRAVITY / 1e3, "ug": _GRAVITY / 1e6, "gal": 1e-2},
    "N*m": {"Nm": 1, "Nmm": 1e-3, "Ncm": 1e-2, "mNm": 1e-3, "kNm": 1e3},
    "N/m2": {"Pa pascal": 1, "uPa": 1e-6, "mPa": 1e-3, "hPa mbar": 100, "kPa": 1e3, "MPa": 1e6}
    | {"bar": 1e5, "psi": _POUND / _INCH**2, "ksi": 1e3 * _POUND / _INCH**2},
    "N*s2/m": {"kg": 1},
}
_SYMBOLS = {
    name: (size, base)
    for base, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
}
_PLAIN = str.maketrans("⁻¹²³⁴µμ·⋅×−[]", "-1234uu***-()", "'’")
_TOKEN = re.compile(
    r"[\s*.-]*(?P<atom>[(/]|\)|[^\W\d]+|°|\d+\.?\d*(?:[eE][-+]?\d+)?)"
    r"(?:(?<![(/])(?:\s*\^\s*)?(?P<power>-?\d))?"
)
_LONGEST = 80


@dataclass(frozen=True)
class Unit:
    """A `size` in SI units, times `powers` of m, s, N, V, A, rad, strain and unknown symbols."""

    size: float = 1.0
    powers: frozenset[tuple[str, int]] = frozenset()

    @property
    def is_known(self) -> bool:
        return all(base in _SIZES for base, _ in self.powers)

    def times(self, other: Unit, power: int = 1) -> Unit:
        powers = dict(self.powers)
        for base, exponent in other.powers:
            powers[base] = powers.get(base, 0) + exponent * power
        kept = frozenset(item for item in powers.items() if item[1])
        return Unit(self.size * other.size**power, kept)


@lru_cache(maxsize=1024)
def parse(text: str) -> Unit:
    """What a spelling means. One that is not understood is a dimension of its own.

    A product binds more tightly than a slash: ``rad/N·m`` is ``rad/(N·m)``.
    """
    plain = text.strip().translate(_PLAIN).replace("**", "^")
    plain = re.sub(r"\b(m?m)s(?=\^?-[12])", r"\1*s", plain)  # ms⁻² is no millisecond
    tokens = list(_TOKEN.finditer(plain[:_LONGEST]))
    try:
        if "".join(token[0] for token in tokens) == plain and (unit := _fold(tokens)).size:
            return unit
    except (ValueError, ArithmeticError):
        pass
    return Unit(1.0, frozenset({(plain, 1)}))


def _fold(tokens: list[re.Match[str]]) -> Unit:
    unit, side, outer = Unit(), 1, []
    for token in tokens:
        atom, power = token["atom"], int(token["power"] or 1)
        if atom == "/":
            side = -1
        elif atom == "(":
            outer.append((unit, side))
            unit, side = Unit(), 1
        elif atom == ")":
            if not outer:
                raise ValueError("unbalanced brackets")
            inner, (unit, side) = unit, outer.pop()
            unit = unit.times(inner, side * power)
        else:
            unit = unit.times(_symbol(atom), side * power)
    if outer:
        raise ValueError("unbalanced brackets")
    return unit


def _symbol(name: str) -> Unit:
    if name[0].isdigit():
        return Unit(float(name))
    # Letter case is free, except where it matters: NM could be Nm or nm.
    meanings = {meaning for known, meaning in _SYMBOLS.items() if known.lower() == name.lower()}
    if name not in _SYMBOLS and len(meanings) != 1:
        return Unit(1.0, frozenset({(name.lower(), 1)}))
    size, base = _SYMBOLS.get(name) or meanings.pop()
    return Unit(size, frozenset({(base, 1)}) if base.isalpha() else parse(base).powers)


def ratio(old: str, new: str) -> float | None:
    """How many of `new` make one `old`. None if they measure different things."""
    before, after = parse(old), parse(new)
    if before.powers != after.powers:
        return None
    return 1.0 if math.isclose(before.size, after.size, rel_tol=1e-14) else before.size / after.size


def motion_order(unit: str) -> int | None:
    """0 for a displacement or an angle, 1 for its velocity, 2 for its acceleration, else None."""
    powers = dict(parse(unit).powers)
    order = -powers.pop("s", 0)
    return order if powers in ({"m": 1}, {"rad": 1}) and 0 <= order <= 2 else None


def checked_units(given: str | Iterable[str] | None, count: int, name: str) -> Units:
    if given is None:
        return None
    units = (given,) * count if isinstance(given, str) else tuple(str(u or "") for u in given)
    if len(units) != count:
        raise ValueError(f"Expected one unit or {count} of them in {name}, got {len(units)}.")
    return units


def conversion_factors(old: Units, new: Units, channels: tuple[str, ...]) -> np.ndarray:
    """[channel]: what turns values in the `old` units into the `new`. An unknown unit gives 1."""
    factors = np.ones(len(channels))
    for i, (channel, before, after) in enumerate(zip(channels, old or (), new or (), strict=False)):
        factor = ratio(before, after) if before and after else 1.0
        if factor is None:
            raise ValueError(
                f"Channel {channel} is in {before!r}, which cannot be converted to {after!r}. "
                + _remedy(before, after)
            )
        factors[i] = factor
    return factors


def _remedy(before: str, after: str) -> str:
    orders = {motion_order(before), motion_order(after)}
    if None not in orders and len(orders) == 2:
        return "Change between displacement, velocity and acceleration with as_motion()."
    for unit in before, after:
        if not parse(unit).is_known:
            return f"{unit!r} is not a known unit: spell it like 'm/s^2', 'g', 'lbf' or 'N*m'."
    return "They measure different things: check the channel's label and its unit."
