"""Reads what a helmfile deploys. `reader` is the way in."""
