"""Worker processes on this machine. They leave signals to their parent, and never outlive it."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any, TypeVar

from landing.tuning import tune_process

T = TypeVar("T")


class LocalProcesses(ProcessPoolExecutor):
    def __init__(self, count: int) -> None:
        super().__init__(count, multiprocessing.get_context("spawn"), _prepare)

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        # This starts the workers, which inherit the mask. Otherwise Ctrl-C would make each print a traceback.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return super().submit(fn, *args, **kwargs)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def kill(self) -> None:
        """End the workers without waiting for their jobs."""
        for process in [*self._processes.values()]:
            process.kill()


def _prepare() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    tune_process()
    threading.Thread(target=watch, daemon=True).start()
