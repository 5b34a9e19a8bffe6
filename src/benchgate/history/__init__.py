"""Stored runs as series over commits, their changes, and the nightly record of regressions."""
