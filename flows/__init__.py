"""The order in which the stages run, and the Prefect flows around them. Start at ``bench``."""
