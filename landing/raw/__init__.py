"""Finding what has been delivered, and copying it untouched into raw."""
