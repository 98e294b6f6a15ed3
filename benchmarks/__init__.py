"""Benchmarks beside other libraries, and studies too long for the tests."""
