"""Stored runs as series over commits, their changes, and the regressions that nights confirm."""
