"""A Prefect task for each stage: a thin wrapper that adds retries, logs and artifacts."""
