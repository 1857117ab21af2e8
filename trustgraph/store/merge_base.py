"""The merge base: the last row that a file gave for each pair, in (:TrustGraphBase) nodes.

A node holds a Parquet table of salted id hashes, values and times. It covers the source hashes from its `start` up
to the next node's, so each node can be replaced or split in a transaction of its own.
"""

import hashlib
from collections.abc import Iterator

import numpy as np

from trustgraph.data.edges import Edges
from trustgraph.store.batches import iter_batches
from trustgraph.store.database import Database
from trustgraph.store.locking import JobLock

ROWS_PER_CHUNK = 50_000
_COLUMNS = ("source", "target", "value", "time")
_MIN_HASH = -(2**63)


def to_hashed(edges: Edges, source_hashes: np.ndarray, target_hashes: np.ndarray) -> Edges:
    """Replace the indices of `edges` with id hashes."""
    return Edges(source_hashes[edges.source], target_hashes[edges.target], edges.value, edges.times)


def read_merge_base(database: Database, kind: str) -> Edges:
    """Return the base of the "ratings", "links", "users" or "items". Its sources and targets are hashes."""
    import pyarrow as pa
    import pyarrow.parquet

    chunks = database.read("internal/read_merge_base", kind=kind, with_rows=True)
    parts = [Edges(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))]
    for index, chunk in enumerate(chunks):
        table = pyarrow.parquet.ParquetFile(pa.BufferReader(chunk["rows"])).read()
        edges = Edges(*(table[column].to_numpy() for column in _COLUMNS))
        # An interrupted split leaves rows that the next chunk has taken over.
        parts.append(edges[edges.source < chunks[index + 1]["start"]] if index + 1 < len(chunks) else edges)
    return Edges.concatenate(*parts)


def write_merge_base(lock: JobLock, kind: str, base: Edges) -> None:
    """Make the stored base equal to `base`, writing only the chunks that differ."""
    import pyarrow as pa
    import pyarrow.parquet

    stored = lock.database.read("internal/read_merge_base", kind=kind, with_rows=False)
    digest_by_start = {chunk["start"]: chunk["digest"] for chunk in stored}
    if not len(base) and not stored:
        return
    base = base[np.lexsort((base.target, base.source))]
    # Last first: a new chunk must exist before the one that it splits gives up those rows.
    for start, edges in reversed(list(_split_into_chunks(base, sorted({_MIN_HASH, *digest_by_start})))):
        columns = dict(zip(_COLUMNS, (edges.source, edges.target, edges.value, edges.times), strict=True))
        digest = hashlib.sha256(b"".join(column.tobytes() for column in columns.values())).hexdigest()
        if digest != digest_by_start.get(start):
            sink = pa.BufferOutputStream()
            pyarrow.parquet.write_table(pa.table(columns), sink, compression="zstd", write_statistics=False)
            lock.write("internal/write_merge_base", kind=kind, start=start, digest=digest, rows=bytes(sink.getvalue()))


def _split_into_chunks(base: Edges, starts: list[int]) -> Iterator[tuple[int, Edges]]:
    """Yield the start and rows of each existing chunk, splitting one that has grown to twice ROWS_PER_CHUNK."""
    bounds = [*np.searchsorted(base.source, starts).tolist(), len(base)]
    for start, first, stop in zip(starts, bounds, bounds[1:], strict=False):
        edges = base[first:stop]
        if len(edges) < 2 * ROWS_PER_CHUNK:
            yield start, edges
            continue
        for batch in iter_batches(edges.source, ROWS_PER_CHUNK):
            yield (int(edges.source[batch.start]) if batch.start else start), edges[batch]
