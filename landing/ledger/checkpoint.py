"""The state at one record, kept so that a run need not read the records before it. Deleting it loses nothing."""

import msgspec

from landing.ledger.chain import Damaged, seal, unseal
from landing.ledger.state import State
from landing.storage import Missing, Store, read, replace

CHECKPOINT = "meta/checkpoint.jsonl"
_SHAPE = 2
"""Raise this whenever `State` changes; a checkpoint of another shape is passed over."""


class _Checkpoint(msgspec.Struct):
    shape: int
    state: State


def read_checkpoint(store: Store) -> State | None:
    try:
        found = msgspec.json.decode(unseal(CHECKPOINT, read(store, CHECKPOINT))[0], type=_Checkpoint)
        return found.state if found.shape == _SHAPE else None
    except (Missing, Damaged, msgspec.DecodeError):
        return None


def write_checkpoint(store: Store, state: State) -> None:
    """Only when the state's last record is published, since readers of the checkpoint take that for granted."""
    replace(store, CHECKPOINT, seal(_Checkpoint(_SHAPE, state))[0])
