"""How models execute: JIT compilation, buffers, threads and Dask."""
