"""Suite files, and the filters that pick cases from them. No code of the user runs here."""
