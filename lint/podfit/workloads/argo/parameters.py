"""The values of a workflow's parameters and of a template's inputs."""

from podfit.model.record import Record
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build
from podfit.syntax.tree import Node
from podfit.workloads.argo.loops import as_text
from podfit.workloads.argo.tags import GLOBAL, INPUT, TagScope
from podfit.workloads.argo.templates import LIBRARY_KINDS
from podfit.workloads.context import Context


class Parameters(Record):
    """Reads parameters for the workflow that `owner` starts. What is not static is a null node."""

    owner: Resource
    context: Context

    def globals(self, spec: Node, metadata: Node) -> TagScope:
        values = {
            GLOBAL + parameter["name"].text: self._value(parameter, TagScope({}))
            for parameter in spec["arguments"]["parameters"].items
        }
        values = self._from_submitter(values)
        values["workflow.namespace"] = self.owner.node["metadata"]["namespace"]
        if self.owner.kind == "Workflow":
            values["workflow.name"] = self.owner.node["metadata"]["name"]
        for group in ("labels", "annotations"):
            values |= {f"workflow.{group}.{key}": value for key, value in metadata[group].entries.items()}
        for computed in spec["workflowMetadata"]["labelsFrom"].entries:
            values.pop(f"workflow.labels.{computed}", None)
        return TagScope(values)

    def inputs(self, template: Node, arguments: Node, caller: TagScope, home: TagScope) -> dict[str, Node]:
        """`arguments` are written in the scope `caller`, and the template's defaults in `home`."""
        given = {argument["name"].text: argument for argument in arguments["parameters"].items}
        values, defaulted = {}, []
        for parameter in template["inputs"]["parameters"].items:
            name = parameter["name"].text
            if name in given:
                values[INPUT + name] = self._value(given[name], caller)
            else:
                defaulted.append(parameter)
        for parameter in defaulted:
            # In a pod, Argo's last pass also fills a default that names another input.
            scope = home if template["steps"] or template["dag"] else home.with_locals(values)
            values[INPUT + parameter["name"].text] = self._value(parameter, scope, or_default=True)
        return self._from_submitter(values) if caller is home else values

    def _from_submitter(self, values: dict[str, Node]) -> dict[str, Node]:
        """An empty value is the usual way for a WorkflowTemplate to ask its submitter for one."""
        if self.owner.kind not in LIBRARY_KINDS:
            return values
        return {name: value if value.text else build(None, value) for name, value in values.items()}

    def _value(self, parameter: Node, scope: TagScope, or_default: bool = False) -> Node:
        value = parameter["value"]
        if not value and parameter["valueFrom"]:
            return self._from_config_map(scope.fill(parameter["valueFrom"]))
        if not value and or_default:
            value = parameter["default"]
        return scope.fill(as_text(value)) if value else value

    def _from_config_map(self, source: Node) -> Node:
        reference = source["configMapKeyRef"]
        if reference["name"].text and "{{" not in reference["key"].text:
            found = self.context.resolve("", ("ConfigMap",), reference["name"], self.owner)
            # One that is not in the project may well be in the cluster, so the default proves nothing.
            if isinstance(found, Resource):
                return found.node["data"][reference["key"].text] or source["default"]
        return Node(source.source, source.start, source.end)
