"""Finds the releases of Argo and Tekton among a cluster's Deployments."""

from collections.abc import Iterator, Sequence

from podfit.images.releases import identify
from podfit.model.record import Record
from podfit.model.reference import parse_reference
from podfit.model.version import Version, format_version, parse_version
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.argo.discovery import controllers_in_deployment
from podfit.workloads.tekton.discovery import in_controller_deployment


class FoundReleases(Record):
    # The key is "argo" or "tekton".
    versions: dict[str, Version]
    remarks: tuple[str, ...]


class _Controller(Record):
    version: Version | None
    namespace: str
    # It is told to add these images to pods.
    helper_images: tuple[str, ...]


def find_releases(deployments: Sequence[Node]) -> FoundReleases:
    """Return the release of each product whose controllers all tell the same one."""
    versions, remarks = {}, []
    for product, read, images_key in (("argo", _argo, "executorImage"), ("tekton", _tekton, "images")):
        controllers = [controller for deployment in deployments for controller in read(deployment)]
        title, told = product.capitalize(), {controller.version for controller in controllers}
        if len(told) == 1 and (version := controllers[0].version):
            versions[product] = version
        elif controllers:
            found = ", ".join(dict.fromkeys(map(_described, controllers)))
            remarks.append(f"{title}'s release is not clear ({found}), so set {product}.version yourself.")
        images = (image for controller in controllers for image in controller.helper_images)
        if product in versions and (own := next((image for image in images if not _is_stock(image)), "")):
            remarks.append(
                f"{title} adds {own} to pods, which is not one of its stock images. "
                f"Name it under {product}.{images_key}, or its registry under mirrors."
            )
    return FoundReleases(versions, tuple(remarks))


def _argo(deployment: Node) -> Iterator[_Controller]:
    resource = Resource(deployment, "apps", "v1", "Deployment", "", frozenset())
    for controller in controllers_in_deployment(resource, ()):
        image = controller.flags.get("executor-image")
        yield _Controller(controller.version, controller.namespace, (image.text,) if image else ())


def _tekton(deployment: Node) -> Iterator[_Controller]:
    if settings := dict(in_controller_deployment(deployment)):
        version = parse_version(settings.pop("version").text)
        images = tuple(image.text for image in settings.values())
        yield _Controller(version, deployment["metadata"]["namespace"].text, images)


def _described(controller: _Controller) -> str:
    version = format_version(controller.version) if controller.version else "no version"
    return f'{version} in the namespace "{controller.namespace}"'


def _is_stock(image: str) -> bool:
    try:
        return identify(parse_reference(image)) is not None
    except ValueError:
        return False
