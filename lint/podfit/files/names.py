"""The file names that mean something to podfit."""

CONFIG_NAMES = ("podfit.yaml", ".podfit.yaml")
KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
RENDERED_NAMES = ("Chart.yaml", *KUSTOMIZATION_NAMES)
_MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")


def is_manifest_name(path: str) -> bool:
    return path.lower().endswith(_MANIFEST_SUFFIXES) or path.rpartition("/")[2] == "Kustomization"
