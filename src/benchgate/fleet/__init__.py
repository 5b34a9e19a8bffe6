"""Pools, queues, deployments and dispatch: many machines behind one Prefect server."""
