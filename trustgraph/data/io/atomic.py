"""Atomic file writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path in a private directory. It replaces `path` if the block raises no exception."""
    with TemporaryDirectory(prefix=".trustgraph-", dir=path.parent.resolve()) as directory:
        temporary_path = Path(directory, path.name)
        yield temporary_path
        temporary_path.replace(path)
