"""Settings that only a process of our own may make. A program that calls the Python API keeps its own."""

import atexit
import ctypes
import gc
import os
import resource
import sys

_M_MXFAST, _M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = 1, -1, -3, -8


def tune_process() -> None:
    """Call it before numpy is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and nothing here needs them.
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "1000")  # Arrow's freed pages are needed again for the next block.
    gc.set_threshold(50_000)  # A listing makes many objects and no garbage.
    atexit.register(gc.freeze)  # Or the last collection looks at every object, just before all are dropped.
    if sys.platform != "linux" or not (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        return
    mallopt(_M_MXFAST, 0)  # Arrow frees small and large pieces in turn, so glibc would keep merging its fast bins.
    if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
        # Or glibc gives each block's arrays back to the kernel, which has to clear them again for the next block.
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)
    else:  # Under `ulimit -v`, the addresses that allocators only reserve count too.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        mallopt(_M_ARENA_MAX, 1)
