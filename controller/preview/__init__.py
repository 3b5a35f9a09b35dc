"""Passes whose writes go nowhere: `leadline render`, `leadline diff` and unit tests."""
