"""Reads image stores: OCI layouts, manifests and layers."""
