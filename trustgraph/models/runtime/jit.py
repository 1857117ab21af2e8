"""The decorator that compiles kernels with Numba, and the small kernels that the others share."""

import hashlib
import logging
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import is_jitted

from trustgraph.data.edges import Adjacency
from trustgraph.models.runtime import fork_safety  # noqa: F401 (registers the fork handlers)

Function = TypeVar("Function", bound=Callable[..., Any])

BINARY_SEARCH_COST = 32  # edges that a linear scan covers in the time of one `binary_search`
RELATIVE_TOLERANCE = 1e-13  # of float64 rounding error, as a fraction of the operands' magnitude
UnsignedIndex = np.uint64  # for hot loops: Numba checks every signed index for negative wraparound

logger = logging.getLogger(__name__)


@cache
def _hash_module_source(module_name: str) -> str:
    path = getattr(sys.modules.get(module_name), "__file__", None)
    return hashlib.sha256(Path(path).read_bytes()).hexdigest() if path else ""


def _hash_dependencies(function: Callable[..., Any]) -> str:
    """Hash the source of `function`'s module, and the kernels, constants and classes that the module imports."""
    package = function.__module__.partition(".")[0]
    parts = [_hash_module_source(function.__module__)]
    for name, value in function.__globals__.items():
        if is_jitted(value):
            parts.append(value.py_func.__qualname__)  # ends in the hash of that kernel's own dependencies
        elif isinstance(value, int | float | tuple):
            parts.append(f"{name}={value!r}")
        elif callable(value) and str(getattr(value, "__module__", "")).partition(".")[0] == package:
            parts.append(_hash_module_source(value.__module__))
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]


def kernel(function: Function, **options: Any) -> Function:
    """Compile `function` on first use and cache it on disk. It releases the GIL, so threads run it in parallel.

    Compiled code embeds the kernels and constants that it uses, but Numba invalidates its cache only when the
    kernel's own file changes. The cache is keyed by qualified name, so a hash of the dependencies is appended to it.
    """
    function.__qualname__ += f"_{_hash_dependencies(function)}"
    compile_function = partial(numba.njit, function, nogil=True, error_model="numpy", **options)
    try:
        return cast(Function, compile_function(cache=True))
    except RuntimeError:  # no cache directory is writable, so each process compiles
        return cast(Function, compile_function())


# Dot products use SIMD instructions only if their terms may be added in any order.
vector_kernel = partial(kernel, fastmath={"reassoc", "contract"})


class _CompileLogger(event.Listener):
    """Logs once that kernels are being compiled, which explains a slow first query."""

    has_logged = False

    def on_start(self, compile_event: event.Event) -> None:
        if not self.has_logged and compile_event.data["dispatcher"].py_func.__module__.startswith("trustgraph."):
            self.has_logged = True
            logger.info("Compiling kernels for this machine. Each is compiled once and then cached.")

    def on_end(self, compile_event: event.Event) -> None:
        pass


event.register("numba:compile", _CompileLogger())


@kernel
def round_to_9_decimals(value: float) -> float:
    """Round as Cypher's `round(value * 1e9) / 1e9` does, so that summation order breaks no tie."""
    return np.floor(value * 1e9 + 0.5) / 1e9


@kernel
def get_row(adjacency: Adjacency, row: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the column indices and the values of one row."""
    start, end = adjacency.indptr[row], adjacency.indptr[row + 1]
    return adjacency.indices[start:end], adjacency.values[start:end]


@kernel
def binary_search(value: int, sorted_values: np.ndarray) -> int:
    """Return the index of `value` in `sorted_values`, or -1."""
    low, high = 0, len(sorted_values)
    while low < high:
        middle = (low + high) // 2
        if sorted_values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low if low < len(sorted_values) and sorted_values[low] == value else -1
