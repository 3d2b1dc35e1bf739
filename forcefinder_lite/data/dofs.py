"""Labels of degrees of freedom (DOFs), such as ``101Z+``, and how two lists of them line up."""

import re
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

Labels = tuple[str, ...] | None

# 101Z+, 101RX-, 101z, 101+Z, mount:1:-Z. A name that merely ends in x, y or z has no direction.
_DIRECTED = re.compile(r"(.*\d|.+(?=[:_ ]))[:_ ]?([+-]?)(R?[XYZ])([+-]?)", re.IGNORECASE)


class Dof(NamedTuple):
    node: str
    axis: str  # X, Y, Z, RX, RY, RZ, or empty
    sign: int

    @classmethod
    def parse(cls, label: str) -> "Dof":
        match = _DIRECTED.fullmatch(label.strip())
        if not match:
            return cls(label.strip(), "", 1)
        return cls(match[1], match[3].upper(), -1 if "-" in match[2] + match[4] else 1)

    @property
    def key(self) -> tuple[str, str]:
        """Equal for two labels of one DOF, whatever their sign or letter case."""
        return self.node.casefold(), self.axis


def checked_labels(given: Iterable[Any] | None, count: int, name: str) -> Labels:
    if given is None:
        return None
    labels = tuple(str(label) for label in ([given] if isinstance(given, str) else given))
    if len(labels) != count:
        raise ValueError(
            f"Expected {count} labels in {name}, one for each channel; got {len(labels)}. "
            "Check that the axes of the values are in the right order."
        )
    seen: dict[tuple[str, str], str] = {}
    for label in labels:
        key = Dof.parse(label).key
        if key in seen:
            also = "" if seen[key] == label else f" (first as {seen[key]!r})"
            raise ValueError(
                f"Each DOF may appear once in {name}, but {label!r} is a duplicate{also}. "
                "Rename or remove one of the two."
            )
        seen[key] = label
    return labels


def names(labels: Labels, count: int) -> tuple[str, ...]:
    """The labels, or else the indices as text."""
    return labels or tuple(map(str, range(count)))


def locate(wanted: Any, labels: Labels, count: int, among: str) -> tuple[np.ndarray, np.ndarray]:
    """The index of each wanted label or index, and −1 where a label points the other way."""
    wanted = [wanted] if isinstance(wanted, str | Integral) else list(wanted)
    known = {dof.key: (i, dof.sign) for i, dof in enumerate(map(Dof.parse, labels or ()))}
    found, unknown = [], []
    for item in wanted:
        if isinstance(item, str) and (dof := Dof.parse(item)).key in known:
            index, sign = known[dof.key]
            found.append((index, sign * dof.sign))
        elif (
            isinstance(item, Integral)
            and not isinstance(item, bool)
            and -count <= int(item) < count
        ):
            found.append((int(item) % count, 1))
        else:
            unknown.append(repr(str(item)) if isinstance(item, str) else str(item))
    if unknown:
        choices = listing(labels) if labels else f"unlabelled, with indices 0 to {count - 1}"
        raise ValueError(
            f"Found no {listing(unknown, 30)} among {among}, which are {choices}. "
            "Correct the label, or leave the channel out with select()."
        )
    indices, signs = np.array(found, int).reshape(-1, 2).T
    return indices, signs


def listing(items: Sequence[str], most: int = 12) -> str:
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def pick(items: Labels, indices: np.ndarray) -> Labels:
    return None if items is None else tuple(items[i] for i in indices)


def relabel(labels: Labels, indices: np.ndarray, wanted: Any) -> Labels:
    """The labels at `indices`, in the spelling and direction in which they were asked for."""
    if labels is None:
        return None
    wanted = [wanted] if isinstance(wanted, str | Integral) else wanted
    pairs = zip(wanted, indices, strict=True)
    return tuple(item if isinstance(item, str) else labels[i] for item, i in pairs)
