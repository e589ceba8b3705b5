"""Work that pauses between its stages, so that many small files can go through each stage together.

A small file runs each line of code about once. The processor is much quicker with code that it has only just run.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import TypeVar

T = TypeVar("T")
Stages = Generator[None, None, T]
"""It yields at each pause, and returns its result."""


def in_turns(works: Sequence[Stages[T]]) -> Iterator[tuple[int, T]]:
    """Take each work one stage further in turn, and yield its position and result. If one raises, all are closed."""
    with ExitStack() as stack:
        going = {at: stack.enter_context(closing(work)) for at, work in enumerate(works)}
        while going:
            for at, work in [*going.items()]:
                try:
                    next(work)
                except StopIteration as end:
                    del going[at]
                    yield at, end.value


def finished(work: Stages[T]) -> T:
    [(_, result)] = in_turns([work])
    return result
