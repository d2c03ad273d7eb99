from sources.stage import images, stage  # noqa: F401 - they are fixtures
