"""Manifests, which say what a source is expected to send and what its ambiguous values mean."""

from landing.manifest.column import LOAD_COLUMNS, Column, fold
from landing.manifest.folder import Manifests, read_manifests
from landing.manifest.format import Format, Limits
from landing.manifest.loader import parse_manifest
from landing.manifest.retention import Retention
from landing.manifest.source import Manifest

__all__ = [
    "LOAD_COLUMNS",
    "Column",
    "Format",
    "Limits",
    "Manifest",
    "Manifests",
    "Retention",
    "fold",
    "parse_manifest",
    "read_manifests",
]
