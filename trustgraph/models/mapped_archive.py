"""NumPy archives whose arrays are aligned in the file, so that they can be memory-mapped. `np.load` reads them too."""

import math
import mmap
import struct
import zipfile
from collections.abc import Mapping
from typing import BinaryIO

import numpy as np

_ALIGNMENT = np.lib.format.ARRAY_ALIGN  # a .npy header's length is a multiple of this
_LOCAL_HEADER = struct.Struct("<26xHH")  # of a ZIP entry; it ends with the lengths of the name and the extra fields
_EXTRA_FIELD_HEADER = struct.Struct("<HH")  # id and length
_PADDING_FIELD_ID = 0xD935  # registered for alignment
_ZIP64_FIELD_SIZE = 20


def write_archive(file: BinaryIO, arrays: Mapping[str, np.ndarray]) -> None:
    """Write `arrays` as `np.savez` does, but pad each entry's header so that its data is aligned."""
    with zipfile.ZipFile(file, "w") as archive:
        for key, array in arrays.items():
            entry = zipfile.ZipInfo(f"{key}.npy")
            header_size = _LOCAL_HEADER.size + len(entry.filename.encode()) + _EXTRA_FIELD_HEADER.size
            padding_size = -(file.tell() + header_size + _ZIP64_FIELD_SIZE) % _ALIGNMENT
            entry.extra = _EXTRA_FIELD_HEADER.pack(_PADDING_FIELD_ID, padding_size) + bytes(padding_size)
            with archive.open(entry, "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, np.asanyarray(array), version=(1, 0), allow_pickle=False)


def map_archive(file: BinaryIO) -> dict[str, np.ndarray]:
    """Map the arrays of a file from `write_archive`. No checksum is verified, since that would read all of it."""
    # Copy-on-write makes the arrays writable, and Numba would compile each kernel again for read-only ones.
    buffer, arrays = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), {}
    with zipfile.ZipFile(file) as archive:
        for entry in archive.infolist():
            variable_size = sum(_LOCAL_HEADER.unpack_from(buffer, entry.header_offset))
            file.seek(entry.header_offset + _LOCAL_HEADER.size + variable_size)
            np.lib.format.read_magic(file)
            shape, is_fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
            array = np.frombuffer(buffer, dtype, math.prod(shape), file.tell())
            arrays[entry.filename.removesuffix(".npy")] = array.reshape(shape, order="F" if is_fortran_order else "C")
    return arrays
