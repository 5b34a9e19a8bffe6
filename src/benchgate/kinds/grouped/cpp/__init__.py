"""Building C++ snippets together, and running one."""
