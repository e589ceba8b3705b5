"""Removing data on the record, and forbidding that: `purge`, `erase` and `legal-hold`.

`selection` says which lines of which deliveries are a person's, by way of `find`. `erase` has `rewrite` make a raw copy
and files of rows without them, and records all of it at once. `pipeline/deleting.py` then deletes what a purge or an
erasure has made obsolete.
"""
