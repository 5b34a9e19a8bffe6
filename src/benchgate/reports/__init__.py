"""Runs and comparisons, shown to people and to programs."""
