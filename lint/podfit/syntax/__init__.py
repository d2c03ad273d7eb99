"""Turns text into YAML trees in which every value knows where it was written."""
