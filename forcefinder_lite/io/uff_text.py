"""Numbers in the fixed columns of a universal file."""

from functools import cache

import numpy as np


def field(number: float) -> str:
    """Thirteen columns, with as many digits as fit after a blank."""
    if float(usual := f"{number:13.5E}") == number:
        return usual
    texts = (f"{number:#.{digits}G}" for digits in range(11, 0, -1))
    return next(text for text in texts if len(text) <= 12).rjust(13)


def data_lines(table: np.ndarray, abscissa: np.ndarray | None) -> bytes:
    """[point, part] in double precision, with the `field` of each point of an uneven abscissa."""
    points, parts = table.shape
    text, per_line = _scientific(table.ravel()).view(np.uint8).reshape(points, -1), 4 // parts
    if abscissa is not None:
        text, per_line = np.hstack([abscissa.view(np.uint8).reshape(points, -1), text]), 2 // parts
    flat, width = text.tobytes(), per_line * text.shape[1]
    return b"\n".join([flat[start : start + width] for start in range(0, len(flat), width)]) + b"\n"


def _scientific(values: np.ndarray) -> np.ndarray:
    """``%20.12E`` of each value, put together from four letters at a time for speed."""
    leads, digits, exponents = _pieces()
    size = np.abs(values)
    plain = (size > 1e-98) & (size < 1e99)
    size = np.where(plain, size, 1)
    exponent = np.floor(np.log10(size)).astype(int)
    mantissa = np.rint(size * 10.0 ** (12 - exponent)).astype(np.int64)
    plain &= (mantissa >= 10**12) & (mantissa < 10**13)
    pieces = np.empty((len(values), 5), "S4")
    for column in 3, 2, 1:
        mantissa, last = np.divmod(mantissa, 10**4)
        pieces[:, column] = digits[last]
    pieces[:, 0], pieces[:, 4] = leads[mantissa % 10 + 10 * (values < 0)], exponents[exponent + 99]
    text = pieces.view("S20")[:, 0]
    text[~plain] = [b"%20.12E" % value for value in values[~plain].tolist()]
    return text


@cache
def _pieces() -> tuple[np.ndarray, ...]:
    return (
        np.array([f" {sign}{digit}." for sign in " -" for digit in range(10)], "S4"),
        np.array([f"{number:04d}" for number in range(10**4)], "S4"),
        np.array([f"E{exponent:+03d}" for exponent in range(-99, 100)], "S4"),
    )
