"""Renders charts with helm, and traces the output back to templates and values."""
