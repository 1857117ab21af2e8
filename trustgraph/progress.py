"""Progress reporting: long operations call `track`, and the command line sets `listener` to draw progress bars."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Advance = Callable[[int], object]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]

listener: Listener | None = None


def track(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Report one step of `total` units: `with track("Writing ratings", row_count) as advance: advance(batch_size)`."""
    return listener(description, total) if listener else nullcontext(lambda completed_count: None)
