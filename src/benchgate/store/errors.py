"""What can be wrong with one file of a store that is otherwise in working order."""

from benchgate.errors import InfrastructureError


class MissingFileError(InfrastructureError):
    """The store answered, and has no such file."""


class DamagedFileError(InfrastructureError):
    """The file was read, and is not what belongs there. Trying again will not help."""
