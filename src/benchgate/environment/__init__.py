"""Reads the machine, the checkout and the CI job that a run happens on."""
