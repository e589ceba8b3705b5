"""Acceptance facts: one small function each, from what was found to pass, warn, fail or skip."""
