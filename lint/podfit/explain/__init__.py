"""`podfit explain`: each pod against each pool, with reasons."""
