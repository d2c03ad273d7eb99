"""Refuses a release that helmfile would refuse for a key or for the shape of a field."""

from difflib import get_close_matches

from podfit.apps.helmfile.gaps import Unreadable, require_known
from podfit.apps.shapes import MAPPINGS, TEXTS, Shape, misshapen
from podfit.syntax.tree import Node

_SHAPES: dict[str, Shape] = {
    **dict.fromkeys(("chart", "condition", "installed", "kubeContext", "name", "namespace"), "text"),
    **dict.fromkeys(("dependencies", "env", "set", "setString", "setTemplate"), MAPPINGS),
    **{key: ["any"] for key in ("jsonPatches", "strategicMergePatches", "transformers")},
    **{key: ["any"] for key in ("secrets", "values", "valuesTemplate")},
    "apiVersions": TEXTS,
    "labels": {},
}
# These are the other fields of helmfile's ReleaseSpec. The last line holds those that version 1 has dropped.
_OTHER_KEYS = """
    adopt atomic cascade chartPath cleanupOnFail conditionTemplate createNamespace deleteTimeout deleteWait
    description devel directory disableAutoDetectedKubeVersionForDiff disableOpenAPIValidation
    disableValidation disableValidationOnInstall enableDNS force forceConflicts forceGoGetter forceNamespace
    helmStuckGrace historyMax hooks inherit insecureSkipTLSVerify installedTemplate keyring kubeVersion
    kubedogBurst kubedogQPS missingFileHandler missingFileHandlerConfig needs plainHttp postRenderer
    postRendererArgs recreatePods reuseValues rollbackOnFailure serverSide skipDeps skipKinds skipRefresh
    skipSchemaValidation suppressDiff suppressOutputLineRegex syncReleaseLabels takeOwnership timeout
    trackFailOnError trackFailedLogs trackKinds trackLogs trackMode trackResources trackTimeout unitTests
    updateStrategy valuesPathPrefix verify verifyTemplate version wait waitForJobs waitRetries waitTemplate
    tillerNamespace tillerless tillerlessTemplate tls tlsCACert tlsCert tlsKey
"""
_KEYS = frozenset((*_SHAPES, *_OTHER_KEYS.split()))


def require_shape(release: Node) -> None:
    """Raise Unreadable for the first key or field that is wrong."""
    for key in release.entries:
        if key not in _KEYS:
            require_known(release.key(key))
            similar = get_close_matches(key, sorted(_KEYS), n=1)
            advice = f"write `{similar[0]}`" if similar else "remove it"
            raise Unreadable(release.key(key).span, f"helmfile knows no `{key}` in a release; {advice}")
    if field := misshapen(release, _SHAPES):
        require_known(field.value)
        raise Unreadable(field.at.span, field.problem)
