"""``kind: function``: a file of ``@benchmark`` functions."""
