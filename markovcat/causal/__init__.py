"""Causal models, interventions, fixing, do-calculus and identification."""
