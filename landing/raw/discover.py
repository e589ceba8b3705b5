"""Which inbox files belong to which source, and whether their senders have finished with them."""

import os
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from landing.ledger import State
from landing.manifest import Manifest
from landing.manifest.globs import compile_glob, reaches
from landing.raw.control import control_files, control_pattern
from landing.storage import Entry, Store

_IN_PROGRESS = re.compile(r"(?:^|/)(?:\.|~\$)[^/]*$")
_IN_PROGRESS_ENDINGS = (".part", ".filepart", ".tmp", ".crdownload")


@dataclass
class Claim:
    """One source's share of the inbox, by file name."""

    files: dict[str, Entry] = field(default_factory=dict)
    controls: dict[str, Entry] = field(default_factory=dict)
    obstacles: list[Entry] = field(default_factory=list)


@dataclass
class Listing:
    claims: dict[str, Claim]
    unclaimed: list[str]


def as_text(name: str) -> str:
    """A name that is not UTF-8, with its odd bytes spelled out so that it can be recorded."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def discover(inbox: Store, manifests: Mapping[str, Manifest], state: State) -> Listing:
    entries, obstacles = {}, []
    for entry in inbox.list():
        if entry.obstacle:
            obstacles.append(entry)
        else:
            entries[as_text(entry.key)] = entry
    whole = [file for file in entries if not _in_progress(file)]
    claims = {}
    for source, manifest in manifests.items():
        names = filter(compile_glob(manifest.files).fullmatch, _outside_hidden_folders(whole, manifest))
        claim = claims[source] = Claim({file: entries[file] for file in names})
        claim.obstacles = [entry for entry in obstacles if _is_in_the_way(entry, manifest)]
        if manifest.control:
            _claim_controls(claim, manifest.control, entries, state.of(source).versions)
    claimed = set().union(*(claim.files.keys() | claim.controls.keys() for claim in claims.values()))
    return Listing(claims, sorted(file for file in whole if file not in claimed))


def _in_progress(file: str) -> bool:
    return file.lower().endswith(_IN_PROGRESS_ENDINGS) or (
        ("/." in file or "~$" in file or file[0] == ".") and _IN_PROGRESS.search(file) is not None
    )


def _outside_hidden_folders(files: list[str], manifest: Manifest) -> Iterable[str]:
    """Transfer tools keep half a file under its final name in a hidden folder, such as rsync's `.~tmp~`."""
    if "/." in f"/{manifest.files}":
        return files
    return (file for file in files if "/." not in file and file[0] != ".")


def _is_in_the_way(entry: Entry, manifest: Manifest) -> bool:
    name = as_text(entry.key)
    if name.endswith("/"):
        return reaches(manifest.files, name) and "/." not in f"/{name}"
    return manifest.matches(name) and not _in_progress(name)


def _claim_controls(claim: Claim, template: str, entries: dict[str, Entry], landed: Iterable[str]) -> None:
    """A control file is claimed through a delivery, and is never one itself even if the glob takes it in."""
    is_control = control_pattern(template).search
    claim.files = {file: entry for file, entry in claim.files.items() if not is_control(file)}
    wanted = {name for file in {*claim.files, *landed} for name in control_files(template, file)}
    claim.controls = {file: entry for file, entry in entries.items() if file.lower() in wanted}


def wait_until_settled(entries: Iterable[Entry], manifest: Manifest) -> None:
    """Afterwards, a file that still has its listed fingerprint has been unchanged for `settle`."""
    newest = max((entry.written_at for entry in entries if entry.written_at is not None), default=0.0)
    settle_seconds = manifest.settle.total_seconds()
    time.sleep(min(max(newest + settle_seconds - time.time(), 0), settle_seconds))  # A file server's clock may be fast.
