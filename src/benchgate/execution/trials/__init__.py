"""Listing cases, and measuring each of them in a trial."""
