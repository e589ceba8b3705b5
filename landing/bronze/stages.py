"""Work that pauses between its stages, so that many small files can go through each stage together.

A small file runs each line of code about once. The processor is much quicker with code that it has only just run.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from typing import TypeVar

from landing.bronze.rows import Untyped, type_together

T = TypeVar("T")
Stages = Generator[Untyped | None, None, T]
"""It yields at each pause, with any block that it is about to type, and returns its result."""


def in_turns(works: Sequence[Stages[T]]) -> Iterator[tuple[int, T]]:
    """Take each work one stage further in turn, and yield its position and result. If one raises, all are closed."""
    with ExitStack() as stack:
        going = {at: stack.enter_context(closing(work)) for at, work in enumerate(works)}
        while going:
            waiting = []
            for at, work in [*going.items()]:
                try:
                    waiting.append(next(work))
                except StopIteration as end:
                    del going[at]
                    yield at, end.value
            with suppress(Exception):  # Each then types its own, so that a fault stops only the file that sets it off.
                type_together([*filter(None, waiting)])


def finished(work: Stages[T]) -> T:
    [(_, result)] = in_turns([work])
    return result
