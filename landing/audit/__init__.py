"""Proof for auditors: that nothing changed, what was said of whom, and a bag of it to take away."""
