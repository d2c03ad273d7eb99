"""Builds an overlay with kustomize, and maps the output back to its bases and patches."""
