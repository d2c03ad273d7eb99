"""Reads what Argo CD, Flux and the config deploy, from the project and from elsewhere alike."""
