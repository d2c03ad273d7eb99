"""The work of the `podfit snapshot` commands."""
