"""What makes two pods the same pod, and a finding the same after lines have moved or words have changed."""

import hashlib

from podfit.files.cache import content_key
from podfit.model.finding import Finding
from podfit.model.pod import Pod
from podfit.syntax.text import TextFile


def marked_text(finding: Finding, file: TextFile) -> str:
    """The first line of what the primary span covers."""
    span = finding.span
    end = span.end_column - 1 if span.end_line == span.line else None
    return file.line(span.line)[span.column - 1 : end].strip().strip("\"'")


def identity(finding: Finding, file: TextFile) -> str:
    """Equal for two findings only if they differ in nothing but their line, or their pools."""
    parts = (finding.rule, finding.span.path, finding.cluster, finding.pod, finding.image)
    return content_key(*parts, marked_text(finding, file))[:32]


def pod_key(pod: Pod) -> str:
    """Equal for pods that come from one place and cannot differ in any verdict."""
    placement = pod.placement
    requirements = (placement.selector, *(placement.terms or ()))
    fields = (pod.fields, *(container.fields for container in pod.containers))
    facts = (
        (pod.anchor.path, pod.anchor.line, pod.anchor.column),
        (
            sorted(pod.owner_files),
            pod.owner_kind,
            pod.owner_name,
            pod.namespace,
            pod.is_definition,
            pod.is_affinity_assistant,
        ),
        [(one.name, one.image.text, one.command[:1], bool(one.lookup)) for one in pod.containers],
        [[(key, value.text) for key, value in one.items()] for one in fields],
        [
            [(one.key.text, one.operator, [v.text for v in one.values]) for one in some]
            for some in requirements
        ],
        (
            placement.tolerations,
            len(placement.unknowns),
            bool(placement.node_name),
            len(pod.runtime_unknowns),
        ),
        [(one.path.text, one.type and one.type.text) for one in pod.host_paths],
        pod.os and pod.os.text,
    )
    return hashlib.blake2b(repr(facts).encode("utf-8", "surrogatepass"), digest_size=12).hexdigest()
