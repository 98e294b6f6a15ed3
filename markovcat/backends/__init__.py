"""Interpretations of diagrams: one protocol, one interpreter, several kinds of kernel."""
