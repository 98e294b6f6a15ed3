"""Tactics, search, refutation, independence and the theorem library."""
