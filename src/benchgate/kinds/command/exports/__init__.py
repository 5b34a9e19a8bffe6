"""rrperf's run folder and hipblaslt's table."""
