"""The supervisor's part: it starts the clients itself, with no Python process for a case."""
