"""The stages as the flows call them, with their retries, log lines and artifacts."""
