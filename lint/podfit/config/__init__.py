"""Reads podfit.yaml into typed settings."""
