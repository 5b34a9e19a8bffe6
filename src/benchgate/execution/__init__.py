"""The engine: where each side's code comes from, the processes that run it, and its trials."""
