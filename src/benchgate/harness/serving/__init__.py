"""The fork server and its children, which answer the supervisor's requests."""
