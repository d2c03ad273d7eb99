"""Works out the values of a workflow's parameters and of a template's inputs."""

from podfit.model.record import Record
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build
from podfit.syntax.tree import Node
from podfit.workloads.argo.tags import GLOBAL_PREFIX, INPUT_PREFIX, TagScope, as_tag_value, has_tag
from podfit.workloads.argo.templates import WORKFLOW_TEMPLATE_KINDS
from podfit.workloads.context import Context


class ParameterReader(Record):
    """Reads parameters for the workflow that `owner` starts. A run-time value is a null node."""

    owner: Resource
    context: Context

    def global_scope(self, spec: Node, metadata: Node) -> TagScope:
        """Return the workflow.* variables of a workflow with this spec and metadata."""
        values = {
            GLOBAL_PREFIX + parameter["name"].text: self._value(parameter, TagScope({}))
            for parameter in spec["arguments"]["parameters"].items
        }
        values = self._empty_as_unknown(values)
        values["workflow.namespace"] = self.owner.node["metadata"]["namespace"]
        if self.owner.kind == "Workflow":
            values["workflow.name"] = self.owner.node["metadata"]["name"]
        for group in ("labels", "annotations"):
            values |= {f"workflow.{group}.{key}": value for key, value in metadata[group].entries.items()}
        for computed_label in spec["workflowMetadata"]["labelsFrom"].entries:
            values.pop(f"workflow.labels.{computed_label}", None)
        return TagScope(values)

    def inputs(
        self, template: Node, arguments: Node, caller_scope: TagScope, template_scope: TagScope
    ) -> dict[str, Node]:
        """Return the template's inputs.parameters.* variables for one call.

        Tags in `arguments` are filled from `caller_scope`, and tags in defaults from `template_scope`.
        """
        passed = {argument["name"].text: argument for argument in arguments["parameters"].items}
        values, not_passed = {}, []
        for parameter in template["inputs"]["parameters"].items:
            name = parameter["name"].text
            if name in passed:
                values[INPUT_PREFIX + name] = self._value(passed[name], caller_scope)
            else:
                not_passed.append(parameter)
        for parameter in not_passed:
            # In a pod's template, Argo's last pass also fills a default that names another input.
            is_boundary = template["steps"] or template["dag"]
            scope = template_scope if is_boundary else template_scope.with_locals(values)
            values[INPUT_PREFIX + parameter["name"].text] = self._value(parameter, scope, use_default=True)
        # The scopes are the same for a call from the workflow's own spec, and for an inline template.
        return self._empty_as_unknown(values) if caller_scope is template_scope else values

    def _empty_as_unknown(self, values: dict[str, Node]) -> dict[str, Node]:
        """Make a WorkflowTemplate's empty values unknown, since that is how it asks its submitter for one."""
        if self.owner.kind not in WORKFLOW_TEMPLATE_KINDS:
            return values
        return {name: value if value.text else build(None, value) for name, value in values.items()}

    def _value(self, parameter: Node, scope: TagScope, use_default: bool = False) -> Node:
        value = parameter["value"]
        # In an input, but not in an argument, the ConfigMap outranks a value beside it.
        prefers_config_map = use_default and parameter["valueFrom"]["configMapKeyRef"]
        if prefers_config_map or (not value and parameter["valueFrom"]):
            return self._from_config_map(scope.fill(parameter["valueFrom"]))
        if not value and use_default:
            value = parameter["default"]
        return scope.fill(as_tag_value(value)) if value else value

    def _from_config_map(self, value_from: Node) -> Node:
        reference = value_from["configMapKeyRef"]
        if reference["name"].text and not has_tag(reference["key"].text):
            config_map = self.context.resolve("", ("ConfigMap",), reference["name"], self.owner)
            if isinstance(config_map, Resource):
                return config_map.node["data"][reference["key"].text] or value_from["default"]
        # A ConfigMap that is not in the project may be in the cluster, so the default may not apply.
        return Node(value_from.source, value_from.start, value_from.end)
