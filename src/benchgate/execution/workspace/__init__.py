"""A run's local folder: its journal, its logs, and what waits to be published."""
