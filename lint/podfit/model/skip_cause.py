"""The reasons for which an app, or a part of one, is not judged."""

from typing import Literal

# Reports group apps by this.
SkipCause = Literal[
    # A chart, base or repository lies elsewhere, and is not locked yet.
    "remote-source",
    # A source is locked, but the store does not have it.
    "not-fetched",
    # It lies outside the project in a place that podfit cannot fetch from, such as a bucket or behind a link.
    "outside-project",
    # A folder of the project is excluded, ignored by git, a nested project or an absent submodule.
    "not-read",
    # Values or variables come from a Secret or an encrypted file.
    "secret",
    # A values file or a ConfigMap is not in the project.
    "missing-values",
    "missing-dependency",
    # Only the cluster or the environment can fill in a variable or a template.
    "variable",
    # An ApplicationSet's generator asks a cluster or a service.
    "generator",
    # It needs a program that the repository supplies or names, such as a plugin or jsonnet.
    "plugin",
    # The deploying object is malformed.
    "invalid",
    "render-failed",
    "limit",
    "missing-program",
    "time-out",
    # These four concern an app's plain files and objects, not its render.
    "unparsable",
    "template",
    "unresolved",
    "unknown-pods",
]
