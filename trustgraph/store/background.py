"""Runs one call concurrently with its caller."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import TypeVar

Result = TypeVar("Result")


def call_in_background(function: Callable[[], Result]) -> Future[Result]:
    """Unlike an executor's thread, this one does not delay the exit after an error or Ctrl-C."""
    future: Future[Result] = Future()

    def call() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[call], name="trustgraph job", daemon=True).start()
    return future
