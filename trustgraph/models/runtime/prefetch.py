"""Software prefetching. Once the data exceeds the CPU caches, memory latency dominates the kernels' time."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from trustgraph.models.runtime.jit import UnsignedIndex, kernel

PREFETCH_DISTANCE = 6  # loop iterations between a prefetch and the use of its data
_CACHE_LINE_BYTES = 64
_MAX_PREFETCHED_LINES = 16  # per row; after that, the hardware prefetcher takes over


def _define_prefetch(_typing_context: Any, array_type: Any, index_type: Any) -> Any:
    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = context.make_array(array_type)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        flags = map(cgutils.int32_t, (0, 3, 1))  # read access, highest locality, data cache
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], function_type)
        builder.call(function, [address, *flags])

    return types.void(array_type, index_type), generate_code


prefetch: Any = intrinsic(_define_prefetch)  # prefetch(array, flat_index)


@kernel
def prefetch_elements(array: np.ndarray, indices: np.ndarray) -> None:
    """Prefetch `array[indices]`."""
    for index in indices:
        prefetch(array, UnsignedIndex(index))


@kernel
def prefetch_vector(vectors: np.ndarray, row: int) -> None:
    """Prefetch `vectors[row]`."""
    width = vectors.shape[1]
    for column in range(0, width + 1, _CACHE_LINE_BYTES // vectors.itemsize):  # the row may start mid-line
        prefetch(vectors, row * width + column)


@kernel
def prefetch_row(indptr: np.ndarray, array: np.ndarray, row: int) -> None:
    """Prefetch one row of `array`, which is a CSR matrix's column indices or values."""
    step = _CACHE_LINE_BYTES // array.itemsize
    for edge in range(indptr[row], min(indptr[row + 1], indptr[row] + _MAX_PREFETCHED_LINES * step), step):
        prefetch(array, edge)


@kernel
def prefetch_rows(indptr: np.ndarray, array: np.ndarray, rows: np.ndarray) -> None:
    """Call `prefetch_row` for each of `rows`."""
    for row in rows:
        prefetch_row(indptr, array, row)
