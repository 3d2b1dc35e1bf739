"""Reading NumPy's archives without trusting them."""

import math
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError

import numpy as np

from ..data.arrays import sealed

LARGEST_INFLATED = 4 * 2**30


def is_npz(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"PK"


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Every array, checked against its checksum. Nothing is unpickled."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                members = archive.infolist()
                declared = sum(member.file_size for member in members)
                if declared > max(LARGEST_INFLATED, path.stat().st_size):
                    raise ValueError(
                        f"it would unpack to {declared:,} bytes, and the limit is "
                        f"{LARGEST_INFLATED:,}"
                    )
                return {m.filename.removesuffix(".npy"): _read(archive, m) for m in members}
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
            *(ValueError, SyntaxError, TokenError),  # from the header of an array
        ) as error:
            raise ValueError(
                f"{path} is cut short, corrupt or not an archive of plain arrays: {error}. "
                "Copy or save it again."
            ) from None


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    with archive.open(member) as file:
        short = np.lib.format.read_magic(file) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if short else np.lib.format.read_array_header_2_0
        shape, _, dtype = read(file)
        if dtype.hasobject:
            raise ValueError(f"{member.filename} is pickled, and a pickle is never opened")
        held = member.file_size - file.tell()
        if math.prod(shape) * max(dtype.itemsize, 1) != held:
            raise ValueError(f"{member.filename} declares the shape {shape} in {held:,} bytes")
        file.seek(0)
        return sealed(np.lib.format.read_array(file, allow_pickle=False))
