"""``kind: trace``: how fast backends load and query Kineto traces."""
