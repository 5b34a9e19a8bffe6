"""How much input benchgate takes. More is refused at once, with a message that names the limit."""

MIB = 1024 * 1024

MAX_CASES = 1_000_000
"""In a suite, before any filter."""
MAX_THREADS = 1024
MAX_COUNT = 10_000
"""Rounds of a case, or shards of a target."""
MAX_TIMEOUT = 7 * 24 * 3600

MAX_DEPTH = 32
"""Levels of nesting in a YAML or JSON file, or in a parameter's value."""
MAX_VALUE_LENGTH = 32_000
"""Characters in one value of a suite."""

# An alias counts as all that it stands for.
MAX_SUITE_BYTES = 4 * MIB
MAX_SUITE_VALUES = 250_000
MAX_RESULT_BYTES = 16 * MIB
MAX_RESULT_VALUES = 1_000_000

MAX_TABLE_BYTES = 16 * MIB
"""A CSV file of expectations or counts."""
