"""`podfit init` writes a first config from a node dump or from pool declarations in the project."""
