"""What ``core.api`` and ``core.utils`` raise for a definition that cannot be used."""

from benchgate.errors import InputError


class DefinitionError(InputError, ValueError):
    """PyTorch raises ValueError, which a file that generates its definitions may catch."""
