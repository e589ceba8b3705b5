"""Sharing out the jobs of `verify --deep`: a large delivery is cut into shares, and small ones travel in parcels."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from landing.audit.claims import File, Job, Result, check, joined
from landing.audit.crew import Crew
from landing.audit.plain.verdicts import has_blocks
from landing.pipeline.workers import Workers
from landing.progress import Advance
from landing.storage import Store

SMALLEST_SHARE = 24 << 20
"""Work is measured in bytes of CSV that take as long. Less than this is done before a process has started."""
_LARGEST_PARCEL = 64 << 20
_WORK_OF_A_FILE, _WORK_OF_A_CELL = 400_000, 8
_SLOWER_WITHOUT_BLOCKS = 15
_MOST_SHARES = 32
"""Each reads past the records before its own, so more would gain little."""


def check_all(store: Store, jobs: Sequence[Job | File], crew: Crew, advance: Advance) -> list[Result]:
    """Return each job's result, which is the same however many workers there are."""
    total = sum(map(_work, jobs))
    shared = [_shares(job, total, crew.workers) for job in jobs]
    found = _spread(store, [share for shares in shared for share in shares], crew, advance)
    results = [
        joined(job, [next(found) for _ in shares]) if isinstance(job, Job) and len(shares) > 1 else next(found)
        for job, shares in zip(jobs, shared, strict=True)
    ]
    faulty = [job for job, result in zip(jobs, results, strict=True) if result is None]
    described = _spread(store, faulty, crew, lambda size_bytes: None)
    return [result or next(described) for result in results]


def _shares(job: Job | File, total_work: int, workers: Workers) -> list[Job | File]:
    if isinstance(job, File) or not job.claim.bronze or _work(job) < 2 * SMALLEST_SHARE:
        return [job]
    is_quick = has_blocks(job.whole)
    if workers.has_only_threads and not is_quick:
        return [job]
    # Where getting to a share costs little, smaller ones keep the workers busy to the end.
    wanted = math.ceil((2 if is_quick else 1) * workers.cores * _work(job) / total_work)
    count = max(min(wanted, workers.cores, _work(job) // SMALLEST_SHARE, job.claim.counts.bronze, _MOST_SHARES), 1)
    return [job._replace(share=share, shares=count) for share in range(count)]


def _work(job: Job | File) -> int:
    if isinstance(job, File):
        return _WORK_OF_A_FILE // 10
    manifest = job.whole.tables[job.claim.table]
    work = max(job.claim.size_bytes, job.claim.counts.read * len(manifest.columns) * _WORK_OF_A_CELL)
    return _WORK_OF_A_FILE + work * (1 if has_blocks(job.whole) else _SLOWER_WITHOUT_BLOCKS) // job.shares


def _spread(store: Store, jobs: Sequence[Job | File], crew: Crew, advance: Advance) -> Iterator[Result]:
    """Return the results in the order of the jobs. The largest are started first."""
    if not jobs:
        return iter(())
    works, filled, workers = [*map(_work, jobs)], 0, crew.workers
    parcel_work = min(sum(works) // (16 * workers.cores), _LARGEST_PARCEL) + 1
    grouped: dict[int, list[int]] = defaultdict(list)
    for at in sorted(range(len(jobs)), key=lambda at: -works[at]):
        grouped[filled // parcel_work].append(at)
        filled += works[at]
    parcels, results = [*grouped.values()], dict[int, Result]()
    is_heavy = (max if workers.has_only_threads else sum)(works) >= SMALLEST_SHARE  # Small files are all Python.
    sent = [[jobs[at] for at in parcel] for parcel in parcels]
    for nth, found in crew.spread(partial(check, store), sent, is_heavy=is_heavy):
        results.update(zip(parcels[nth], found, strict=True))
        advance(sum(job.claim.size_bytes // job.shares for job in sent[nth] if isinstance(job, Job)))
    return map(results.pop, range(len(jobs)))
