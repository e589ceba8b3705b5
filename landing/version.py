"""The release, as the ledger names it in every record."""

VERSION = "0.7.0"
