"""Each side's code: checked out, built, and with the variables that it runs under."""
