"""Other tools' files, in and out."""

from collections.abc import Callable

from benchgate.formats.csv import export_csv
from benchgate.records.run import Run

EXPORTS: dict[str, Callable[[Run], str]] = {"csv": export_csv}
"""What ``benchgate export --format`` takes."""
