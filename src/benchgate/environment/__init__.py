"""Reads the machine, the checkout and the CI job that a run happens on."""

from benchgate.environment.capture import capture_environment

__all__ = ["capture_environment"]
