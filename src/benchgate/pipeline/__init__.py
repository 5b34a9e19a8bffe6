"""The stages of a run as plain functions. The CLI calls them, and each Prefect task wraps one."""
