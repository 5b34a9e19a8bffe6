"""Where runs are kept: Parquet files in a folder or an S3 bucket."""

from benchgate.errors import InfrastructureError


class MissingFileError(InfrastructureError):
    """The store answered, and has no such file."""


class DamagedFileError(InfrastructureError):
    """The file was read, and is not what belongs there. Trying again will not help."""
