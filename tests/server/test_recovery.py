import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustgraph.server.recovery import MIN_DUPLICATE_BYTES, measure_duplicated_suffix, repair_torn_logs

INTACT_LOG = random.Random(0).randbytes(4000)


@given(st.binary(min_size=MIN_DUPLICATE_BYTES, max_size=300).filter(any))
def test_duplicated_flush_is_measured_exactly(partial_write):
    assert measure_duplicated_suffix(INTACT_LOG + 2 * partial_write) == len(partial_write)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        INTACT_LOG,
        INTACT_LOG[:-7],
        INTACT_LOG + bytes(500),
        INTACT_LOG[:2000] + INTACT_LOG[1000:],
        INTACT_LOG[:2000] + b"corrupt" + INTACT_LOG[2007:],
    ],
    ids=["empty", "intact", "truncated", "preallocated", "duplicate before later records", "corrupt in the middle"],
)
def test_log_without_duplicated_tail_is_not_modified(tmp_path, content):
    log_file = tmp_path / "transactions" / "neo4j" / "neostore.transaction.db.0"
    log_file.parent.mkdir(parents=True)
    log_file.write_bytes(content)
    repair_torn_logs(tmp_path, tmp_path / "copies")
    assert log_file.read_bytes() == content
    assert not (tmp_path / "copies").exists()


def test_only_the_newest_log_is_repaired(tmp_path):
    log_directory = tmp_path / "transactions" / "neo4j"
    log_directory.mkdir(parents=True)
    log_files = [log_directory / f"neostore.transaction.db.{version}" for version in (9, 10)]
    for log_file in log_files:
        log_file.write_bytes(INTACT_LOG + INTACT_LOG[-100:])
    repair_torn_logs(tmp_path, tmp_path / "copies")
    assert [log_file.stat().st_size for log_file in log_files] == [4100, 4000]
