"""The front end for Kubernetes' own kinds and for operators' kinds."""
