from concurrent.futures import ThreadPoolExecutor

import pytest

from trustgraph.models.runtime.buffers import acquire_buffer


def get_buffer(size):
    with acquire_buffer(bytearray, size) as buffer:
        return buffer


def test_acquire_buffer_reuses_buffer_in_same_thread_at_same_size():
    first = get_buffer(3)
    assert get_buffer(3) is first
    with ThreadPoolExecutor(1) as other:
        assert other.submit(get_buffer, 3).result() is not first
    assert len(get_buffer(4)) == 4


def test_acquire_buffer_does_not_reuse_buffer_in_use_or_after_exception():
    with acquire_buffer(bytearray, 3) as outer:
        assert get_buffer(3) is not outer
    with pytest.raises(MemoryError), acquire_buffer(bytearray, 3) as dirty:
        dirty[0] = 1
        raise MemoryError
    assert not any(get_buffer(3))
