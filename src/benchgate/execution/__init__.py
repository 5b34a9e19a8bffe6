"""Running cases: checkouts, process supervision, rounds and the journal."""
