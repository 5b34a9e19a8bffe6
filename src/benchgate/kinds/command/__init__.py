"""External benchmark programs. They are listed here, and run by ``execution.clients``."""
