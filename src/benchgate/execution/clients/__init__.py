"""Running the clients of ``command`` entries, with no Python process of the case's own."""
