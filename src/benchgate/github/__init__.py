"""Posting a verdict to a pull request."""
