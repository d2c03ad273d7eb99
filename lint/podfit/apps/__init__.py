"""Reads what Argo CD, Flux and the config deploy."""
