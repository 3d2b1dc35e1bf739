"""Finding the datasets of a universal file, and the numbers of its functions.

pyuff parses the headers. It does not notice a file that is cut short, and misreads some layouts
of the numbers, so those are read here, against the count that the header declares.
"""

import mmap
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np

_END = rb"[ \t]*(?:\r\n|\r|\n|\x1a|\Z)"
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?[ \t]*-1" + _END + rb"[ \t]*(\d{1,6})([bB]?)([^\r\n]*)")
_HEADER = re.compile(rb"(?:\r\n|\r|\n)((?:[^\r\n]{0,400}(?:\r\n|\r(?!\n)|\n)){11})")
_CLOSING = re.compile(rb"-1" + _END)
_CLOSING_BINARY = re.compile(rb"[\r\n]{0,2}    -1" + _END)
_GAP = re.compile(rb"[\s\0\x1a]*")
_LONGEST_PREAMBLE = 4096
_NUMBERS = bytes.maketrans(b"Dd,", b"EE.")
# Bytes that are not UTF-8 come from the Windows code page, which has ², ° and µ where Latin-1 does.
_LATIN = {0xDC00 + byte: byte for byte in range(0xA0, 0x100)}
_LATIN |= dict.fromkeys([*range(0xDC80, 0xDCA0), 0x0B, 0x0C, 0x1C, 0x1D, 0x1E, 0x85], ord("?"))
_LATIN |= dict.fromkeys([0x2028, 0x2029], ord("?"))


@dataclass(frozen=True)
class Dataset:
    """`fields` are pyuff's, for datasets 58 and 164. A 58 has numbers as well."""

    number: int
    origin: str
    fields: dict[str, Any]
    abscissa: np.ndarray | None = None  # only where it is uneven
    values: Any = None


def datasets(path: Path) -> list[Dataset]:
    if not path.stat().st_size:
        raise ValueError(f"{path} is empty. Export it again.")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return list(_walk(data, path))


def _walk(data: Any, path: Path) -> Iterator[Dataset]:
    first = re.search(rb"(?:\A|(?<=[\r\n]))(?:\xef\xbb\xbf)? *-1" + _END, data[:_LONGEST_PREAMBLE])
    if not first:
        raise ValueError(
            f"{path} is not a universal file, which starts with a line of '    -1' in ASCII or "
            f"UTF-8, nor a .npz of SDynPy. It starts with {data[:24]!r}."
        )
    position, index = first.start(), 1
    while position < len(data):
        origin = f"dataset {index} of {path}"
        opening = _OPENING.match(data, position)
        if not opening:
            got = data[position : position + 40]
            raise _corrupt(origin, f"expected '    -1' and a dataset number, got {got!r}")
        read = _function if int(opening[1]) == 58 else _other
        dataset, position = read(data, opening, origin)
        yield dataset
        position, index = _GAP.match(data, position).end(), index + 1  # type: ignore[union-attr]


def _other(data: Any, opening: re.Match[bytes], origin: str) -> tuple[Dataset, int]:
    from pyuff.datasets.dataset_164 import _extract164

    number, closing = int(opening[1]), _find_closing(data, opening.end())
    if not closing:
        raise _corrupt(origin, "it has no closing '    -1'")
    fields = {}
    if number == 164:
        try:
            fields = _extract164("-1\n164" + _text(data[opening.end() : closing.start()]))
        except Exception:  # pyuff raises nothing more specific
            raise _corrupt(origin, "its unit factors cannot be read") from None
    return Dataset(number, origin, fields), closing.end()


def _function(data: Any, opening: re.Match[bytes], origin: str) -> tuple[Dataset, int]:
    header = _HEADER.match(data, opening.end())
    if not header:
        raise _corrupt(origin, "it ends within its header")
    fields = _header_fields(header[1], origin)
    code, points, uneven = (
        fields["ord_data_type"],
        fields["num_pts"],
        not fields["abscissa_spacing"],
    )
    parts, double = 1 + (code in (5, 6)), code in (4, 6)
    if opening[2]:
        sizes = [4] * uneven + [8 if double else 4] * parts
        table, end = _binary_table(data, header.end(), points, sizes, opening[3], origin)
    else:
        widths = [13] * uneven + [20 if double else 13] * parts
        table, end = _text_table(data, header.end(), points, widths, origin)
    values = np.ascontiguousarray(table[:, uneven:]).view(complex if parts == 2 else float)[:, 0]
    return Dataset(58, origin, fields, table[:, 0].copy() if uneven else None, values), end


def _header_fields(header: bytes, origin: str) -> dict[str, Any]:
    from pyuff.datasets.dataset_58 import _extract58

    lines = header.splitlines()
    lines[6] = lines[6].translate(_NUMBERS)
    try:
        fields = _extract58(_text(b"\n".join([b"-1", b"58", *lines, b""])).encode(), True)
    except Exception:  # pyuff raises nothing more specific
        got = [_text(line).rstrip() for line in lines[5:7]]
        raise _corrupt(origin, f"its header is out of its columns, near {got}") from None
    code, points, spacing = fields["ord_data_type"], fields["num_pts"], fields["abscissa_spacing"]
    if code not in (2, 4, 5, 6) or points < 1 or spacing not in (0, 1):
        raise _corrupt(origin, f"it declares {points} points of type {code} and spacing {spacing}")
    return fields


def _binary_table(
    data: Any, start: int, points: int, sizes: list[int], form: bytes, origin: str
) -> tuple[np.ndarray, int]:
    """[point, number], and where the dataset ends."""
    order = {b"1 2": "<", b"2 2": ">"}.get(b" ".join(form.split()[:2]))
    if not order:
        got = _text(form[:12]).split()
        raise _corrupt(origin, f"expected byte order 1 or 2, and 2 for IEEE numbers; got {got}")
    # The format keeps an abscissa in single precision, but pyuff writes it like the values.
    for layout in sizes, [sizes[-1]] * len(sizes):
        stop = start + points * sum(layout)
        if stop <= len(data) and (closing := _CLOSING_BINARY.match(data, stop)):
            record = np.dtype([(f"f{i}", f"{order}f{size}") for i, size in enumerate(layout)])
            numbers = np.frombuffer(data[start:stop], record)
            with np.errstate(invalid="ignore"):  # a signalling NaN
                table = np.stack([numbers[name] for name in record.names or ()], 1, dtype=float)
            return table, closing.end()
    raise _corrupt(origin, f"its data do not end after the {points:,} points that it declares")


def _text_table(
    data: Any, start: int, points: int, widths: list[int], origin: str
) -> tuple[np.ndarray, int]:
    """[point, number], and where the dataset ends."""
    closing = _find_closing(data, start)
    if not closing:
        raise _corrupt(origin, f"it declares {points:,} points, and has no closing '    -1'")
    text, wanted = data[start : closing.start()].translate(_NUMBERS), points * len(widths)
    try:
        numbers = np.fromiter(map(float, text.split()), float)
    except ValueError:  # numbers that fill their fields run together
        numbers = _by_columns(text, widths, origin)
    # The last line may be padded with zeros.
    if not wanted <= len(numbers) < wanted + 6 or numbers[wanted:].any():
        held = len(numbers) / len(widths)
        raise _corrupt(origin, f"it declares {points:,} points, and holds {held:,.10g}")
    return numbers[:wanted].reshape(points, -1), closing.end()


def _by_columns(text: bytes, widths: list[int], origin: str) -> np.ndarray:
    edges = list(pairwise(accumulate(widths * 6, initial=0)))
    numbers = []
    for index, line in enumerate(text.splitlines(), 1):
        length = len(line.rstrip())
        try:
            numbers += [float(line[low:high]) for low, high in edges if low < length]
        except ValueError:
            got = _text(line[:100].strip())
            raise _corrupt(origin, f"line {index} of its data is not numbers: {got!r}") from None
    return np.array(numbers)


def _find_closing(data: Any, start: int) -> re.Match[bytes] | None:
    """The next line of just -1, in the first six columns."""
    for match in _CLOSING.finditer(data, start):
        if data[match.start() - 5 : match.start()].rstrip(b" ").endswith((b"\n", b"\r")):
            return match
    return None


def _text(data: bytes) -> str:
    text = data.decode("utf-8", "surrogateescape")
    return text if text.isprintable() else text.translate(_LATIN)


def _corrupt(origin: str, reason: str) -> ValueError:
    return ValueError(
        f"The file is cut short or corrupt, at {origin}: {reason}. Copy or export it again."
    )
