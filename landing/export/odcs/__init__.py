"""Manifests to and from the Open Data Contract Standard, version 3."""

from landing.export.odcs.importing import Imported, import_contract
from landing.export.odcs.writing import to_contract

__all__ = ["Imported", "import_contract", "to_contract"]
