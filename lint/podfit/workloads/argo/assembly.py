"""What every pod of Argo's has in common: injected containers, patches, and the way to a Draft."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from podfit.model.pod import Injection
from podfit.model.record import replace
from podfit.model.span import Label
from podfit.syntax.transform import build, merge, updated
from podfit.syntax.tree import Map, Node
from podfit.workloads.argo.run import Call, Run
from podfit.workloads.argo.tags import TagScope, has_tag
from podfit.workloads.draft import Draft

EXECUTOR = "Argo's executor"

# Fields of a patch that shape the pod. A tag in place of one of them hides what it holds.
_STRUCTURES = ("nodeSelector", "affinity", "tolerations", "containers", "initContainers", "volumes", "os")


class Assembly:
    """Collects the parts that Argo adds to one pod. They stand at the name of the call's template."""

    def __init__(self, run: Run, call: Call, subject: str = "this pod", advice: str = "") -> None:
        self.run = run
        self.call = call
        self.subject = subject
        self._advice = advice
        self.injections: dict[str, Injection] = {}
        self.runtime_unknowns = list(call.runtime_unknowns)
        self._images: dict[str, str] = {}

    def node(self, value: Any) -> Node:
        return build(value, self.call.anchor)

    def executor(self, name: str, *command: str, **fields: Any) -> Node:
        """A container that runs argoexec."""
        image = self.executor_image(name)
        return updated(
            self.node({"name": name}), {"image": image, "command": ["argoexec", *command], **fields}
        )

    def executor_image(self, name: str) -> Node:
        argo = self.run.argo
        image = argo.executor_image.text
        why = f"{argo.title} adds {image or 'its executor'} to {self.subject}"
        self.inject(
            name, image, Injection(EXECUTOR, why, self._advice, sources=argo.sources, controller="argo")
        )
        return self.node(image or None)

    def plugin(self, container: Node, title: str) -> Node:
        """A container whose image is written in the installation."""
        image = container["image"]
        why = f"{self.run.argo.title} adds {image.text or 'a plugin'} to {self.subject}"
        injection = Injection(title, why, sources=(image.label("the plugin's image is set here"),))
        self.inject(container["name"].text, image.text, injection)
        return updated(container, {"image": self.node(image.text or None)})

    def artifact_plugins(self, prefix: str, names: Iterable[str]) -> Iterator[Node]:
        argo = self.run.argo
        for name in dict.fromkeys(names) if argo.has("artifact-plugins") else ():
            image = argo.config["artifactDrivers"].named(name)["image"]
            yield self.plugin(self.node({"name": prefix + name, "image": image}), f'artifact plugin "{name}"')

    def inject(self, name: str, image: str, injection: Injection) -> None:
        self.injections[name] = injection
        self._images[name] = image

    def patches(self, scope: TagScope, *strings: Node) -> list[Node]:
        """Those that can be read. The others become runtime_unknowns."""
        found = []
        for string in strings if self.run.argo.has("pod-spec-patch") else ():
            roots = scope.documents(string) if string.text else [string] if string.entries else []
            if not roots:
                continue
            if string.text and _is_static(roots[0]):
                found.append(roots[0])
            else:
                cause = "is only known at run time" if has_tag(string.text) else "cannot be read"
                self.runtime_unknowns.append(Label(string.head.span, f"this podSpecPatch {cause}"))
        return found

    def draft(self, name: str, spec: Node, patches: Sequence[Node], metadata: Node) -> Draft:
        for patch in patches:
            spec = merge(spec, patch)
        for container in (*spec["initContainers"].items, *spec["containers"].items) if patches else ():
            self._note_patched_image(container["name"].text, container["image"])
        return Draft(
            name=f"{self.run.owner.title}/{name}",
            owner=self.run.owner,
            anchor=self.call.anchor,
            spec=spec,
            metadata=metadata,
            trail=self.call.trail,
            injections=self.injections,
            is_definition=self.run.is_definition,
            runtime_unknowns=tuple(self.runtime_unknowns),
        )

    def _note_patched_image(self, name: str, image: Node) -> None:
        if image.text != self._images.get(name, image.text):
            why = f'a podSpecPatch gives the "{name}" container of {self.subject} the image {image.text}'
            sources = (image.label("the image is set here"),)
            self.injections[name] = replace(self.injections[name], why=why, sources=sources)


def plugin_names(locations: Iterable[Node]) -> list[str]:
    return [name for location in locations if (name := location["plugin"]["name"].text)]


def _is_static(patch: Node) -> bool:
    """Run-time values may stand in it, as long as they leave the pod's shape plain to see."""
    items = (item for name in ("containers", "initContainers", "tolerations") for item in patch[name].items)
    return (
        isinstance(patch, Map)
        and not any(map(has_tag, patch.entries))
        and not any(patch[name].text for name in _STRUCTURES)
        and not any(has_tag(item.text or item["name"].text) for item in items)
        and not any(part.text for part in patch["affinity"].entries.values())
    )
