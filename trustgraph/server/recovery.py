"""Repair of the torn tail that a full disk leaves in Neo4j's transaction log.

When a flush fails, the log ends in a partial record. Neo4j's recovery discards that. But if space is freed before the
server stops, the shutdown flushes the same bytes again, and recovery rejects the log as corrupt. Truncating the
duplicate restores a log that Neo4j recovers with all of its integrity checks enabled.

No acknowledged transaction can be truncated: each ends in a unique commit record, which is never part of a duplicate.
"""

import logging
import os
import shutil
import time
from pathlib import Path

from trustgraph.data.io.atomic import atomic_write

logger = logging.getLogger(__name__)

MAX_FLUSH_BYTES = 4 << 20  # the largest default of db.tx_log.buffer.size
MIN_DUPLICATE_BYTES = 8  # an intact log ends in a 4-byte checksum, so a shorter suffix can repeat by coincidence
LOG_PATTERNS = ("neostore.transaction.db.*", "checkpoint.*")


def repair_torn_logs(data_directory: Path, copy_directory: Path) -> None:
    """Truncate the duplicated tail of each active log of a stopped server, after copying it to `copy_directory`."""
    for database_directory in data_directory.glob("transactions/*/"):
        for pattern in LOG_PATTERNS:
            log_files = database_directory.glob(f"{pattern}[0-9]")
            if active_log := max(log_files, key=lambda path: (len(path.name), path.name), default=None):
                _repair_log(active_log, copy_directory)


def _repair_log(log_file: Path, copy_directory: Path) -> None:
    log_size = log_file.stat().st_size
    with log_file.open("rb") as stream:
        stream.seek(max(log_size - 2 * MAX_FLUSH_BYTES, 0))
        duplicate_size = measure_duplicated_suffix(stream.read())
    if duplicate_size:
        copy_directory.mkdir(exist_ok=True)
        copy_file = copy_directory / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{log_file.parent.name}-{log_file.name}"
        with atomic_write(copy_file) as temporary_path:
            shutil.copyfile(log_file, temporary_path)
        os.truncate(log_file, log_size - duplicate_size)
        logger.warning("Removed an incomplete write from the transaction log. The original log is in %s.", copy_file)


def measure_duplicated_suffix(content: bytes) -> int:
    """The largest `size` for which the last `size` bytes equal the `size` bytes before them, or 0."""
    marker = content[-MIN_DUPLICATE_BYTES:]
    search_start = max((len(content) + 1) // 2 - len(marker), 0)
    while (index := content.find(marker, search_start, len(content) - len(marker))) >= 0:
        suffix = memoryview(content)[index + len(marker) :]
        if content.startswith(suffix, len(content) - 2 * len(suffix)):
            return len(suffix) if any(suffix) else 0  # zeros are preallocated space
        search_start = index + 1
    return 0
