"""The normal form of diagrams in the free Markov category, and what reads it."""
