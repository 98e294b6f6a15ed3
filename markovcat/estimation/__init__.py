"""Observed boxes filled from data."""
