"""Printing figures beside their targets."""

import sys


def report(rows):
    """Print ``(what, figure, target, met)`` rows, and exit 1 if a target was missed."""
    for what, figure, target, met in rows:
        outcome = f"target {target}: {'met' if met else 'MISSED'}" if target else ""
        print(f"{what:<52}{figure:<24}{outcome}")
    sys.exit(0 if all(met for *_, target, met in rows if target) else 1)
