"""What a call does, outside the timed rounds: its exact counts, and the lines that they are on."""
