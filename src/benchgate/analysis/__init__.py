"""Statistics and verdicts. Pure: no I/O and no clock."""
