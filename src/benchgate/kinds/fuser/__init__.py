"""``kind: fuser``: TorchScript graphs, timed under each fuser."""
