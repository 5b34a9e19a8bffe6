"""Runs inside the interpreter under test. Needs only the standard library and torch."""
