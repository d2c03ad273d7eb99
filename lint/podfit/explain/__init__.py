"""`podfit explain` shows each pod against each pool, with reasons."""
