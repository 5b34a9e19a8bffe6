"""Other tools' file formats that suit any kind of benchmark. A kind's own are in its package."""
