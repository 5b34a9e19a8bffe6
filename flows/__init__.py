"""The Prefect flows: ``bench``, and the ``shard`` that it runs."""
