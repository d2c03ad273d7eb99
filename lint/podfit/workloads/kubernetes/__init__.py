"""This front end reads Kubernetes' own kinds and operators' kinds."""
