"""The built-in kinds of benchmark, a package each. ``benchgate.plugins`` says what a kind is."""
