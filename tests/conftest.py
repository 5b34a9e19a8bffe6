pytest_plugins = [
    "fixtures.github",
    "fixtures.minio",
    "fixtures.project",
    "fixtures.scribe_endpoint",
]
