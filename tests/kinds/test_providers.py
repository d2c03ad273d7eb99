from pathlib import Path

import pytest

from podfit.config.loading import parse_config
from podfit.model.pod import Placement, Requirement
from podfit.model.span import Span, Value
from podfit.scheduling.providers import added_tolerations, effective_pools
from podfit.syntax.text import TextFile

WINDOWS = "windows/amd64:ltsc2022"
VERSION = "cloud.google.com/gke-windows-os-version"


def pools(provider, written):
    text = f"provider: {provider}\npools: {written}"
    return effective_pools(parse_config(Path(), TextFile("podfit.yaml", text)).default)


@pytest.mark.parametrize(
    ("provider", "pool", "taints"),
    [
        ("gke", "linux/amd64", []),
        ("gke", "linux/arm64", ["kubernetes.io/arch=arm64:NoSchedule"]),
        ("gke", WINDOWS, ["node.kubernetes.io/os=windows:NoSchedule"]),
        ("gke", {"platform": "linux/arm64", "providerTaints": False}, []),
        (
            "gke",
            {"platform": "linux/arm64", "taints": ["a:NoExecute"]},
            ["a:NoExecute", "kubernetes.io/arch=arm64:NoSchedule"],
        ),
        ("openshift", WINDOWS, ["os=Windows:NoSchedule"]),
        ("openshift", {"platform": WINDOWS, "taints": ["os=windows:NoSchedule"]}, ["os=windows:NoSchedule"]),
        ("aks", WINDOWS, []),
        ("eks", "linux/arm64", []),
    ],
)
def test_default_taints(provider, pool, taints):
    (only,) = pools(provider, {"p": pool})
    assert list(map(str, only.taints)) == taints


def test_a_label_is_added_to_each_pool_on_which_it_is_certain():
    linux, unknown_release, windows = pools("gke", {"a": "linux/amd64", "b": "windows/amd64", "c": WINDOWS})
    assert (linux.labels[VERSION], windows.labels[VERSION]) == ((), ("2022",))
    assert VERSION in unknown_release.open_keys
    assert unknown_release.labels == {}


def test_a_key_that_the_config_declares_is_completed():
    key = "node.openshift.io/os_id"
    linux = {"platform": "linux/amd64", "labels": {key: "rhcos"}}
    assert [pool.labels[key] for pool in pools("openshift", {"a": linux, "b": WINDOWS})] == [
        ("rhcos",),
        ("Windows",),
    ]


@pytest.mark.parametrize(
    ("provider", "key", "operator", "value", "tolerated"),
    [
        ("gke", "kubernetes.io/arch", "In", "arm64", ["kubernetes.io/arch"]),
        ("gke", "kubernetes.io/arch", "In", "amd64", []),
        ("gke", "kubernetes.io/arch", "NotIn", "arm64", []),
        ("gke", "kubernetes.io/os", "In", "windows", ["node.kubernetes.io/os"]),
        ("gke", "kubernetes.io/os", "In", "${OS}", ["node.kubernetes.io/os"]),
        ("openshift", "kubernetes.io/os", "In", "windows", []),
        ("", "kubernetes.io/os", "In", "windows", []),
    ],
)
def test_added_tolerations(provider, key, operator, value, tolerated):
    requirement = Requirement(Value(key, Span("a")), operator, (Value(value, Span("a")),))
    for placement in (Placement(selector=(requirement,)), Placement(terms=((requirement,),))):
        assert [toleration.key for toleration in added_tolerations(provider, placement)] == tolerated
