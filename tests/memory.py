"""How much memory Python allocates for a piece of work."""

import tracemalloc


def with_peak_bytes(work):
    """The work's result, and the most that was allocated at once while it ran."""
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
