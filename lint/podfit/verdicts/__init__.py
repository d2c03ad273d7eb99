"""The types that rules are given and give back, and the helpers that rules share."""
