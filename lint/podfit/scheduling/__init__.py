"""Applies the scheduler's rules, which say whether a pod can land on a pool."""
