"""One function at a DOF: what files hold, and what matrices are assembled from."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

# Universal files and SDynPy number the types of function alike.
TYPES = {
    0: "general",
    1: "time history",
    2: "autospectrum",
    3: "cross spectrum",
    4: "FRF",
    5: "transmissibility",
    6: "coherence",
    9: "PSD",
    12: "spectrum",
    26: "multiple coherence",
}
CODES = {name: code for code, name in TYPES.items()}
POWERS = ("autospectrum", "cross spectrum", "PSD")


@dataclass(frozen=True, eq=False, repr=False)
class Function:
    """One curve of a file.

    Attributes
    ----------
    type
        Such as ``"FRF"``, ``"coherence"``, ``"spectrum"``, ``"PSD"`` or ``"time history"``.
    abscissa, values : [point]
    response, reference
        DOF labels, or empty.
    abscissa_unit
        ``"Hz"`` or ``"s"``, unless the function is over something else, such as engine speed.
    unit, reference_unit
        Of the values, or of an FRF's two ends. They are empty if unknown.
    case
        The number of the load case.
    description, origin
        The function's title, and where it was read.
    notes
        What this package wrote beside the function, for lack of a field in the format.
    """

    type: str
    abscissa: np.ndarray
    values: np.ndarray
    response: str = ""
    reference: str = ""
    _: KW_ONLY
    abscissa_unit: str = "Hz"
    unit: str = ""
    reference_unit: str = ""
    case: int = 0
    description: str = ""
    origin: str = ""
    notes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        ends = " / ".join(label for label in (self.response, self.reference) if label)
        return f"{self.type} {ends}".strip()

    def __str__(self) -> str:
        return f"{self.title} ({self.origin})" if self.origin else self.title

    def __repr__(self) -> str:
        return f"<Function: {self.title}; {len(self.values)} points>"


def type_name(code: int) -> str:
    return TYPES.get(code, f"function of type {code}")
