"""Reads what Argo CD's Applications and ApplicationSets deploy."""
