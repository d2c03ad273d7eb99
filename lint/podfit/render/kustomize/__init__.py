"""Builds kustomizations with kustomize, and traces the output back to bases and patches."""
