"""Renders a chart with helm, and maps the output back to its templates and values."""
