"""Turns Argo Workflows objects into the pods that the workflow controller creates for them.

1. `installation` works out the controller's version and settings.
2. `run` merges a workflow with its workflowTemplateRef and the controller's workflowDefaults.
3. `walk` follows steps, tasks and hooks from the entrypoint, and yields each call of a template.
   `dag`, `loops` and `conditions` decide which steps run.
4. `template_pods` and `helper_pods` build the pods of those calls.

`expansion` drives these steps, and is the place to start reading.
"""

from podfit.workloads.argo.expansion import expand
from podfit.workloads.argo.installation import installed_version

__all__ = ["expand", "installed_version"]
