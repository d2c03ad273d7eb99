"""podfit's pods against those that real workflow controllers made of randomly generated workflows.

Each line of recorded.jsonl has a release, the controller's settings, the objects, and the distinct pods.
"""

import json
from pathlib import Path

import pytest

from podfit.model.observation import ControllerLimit

from .recorded_pods import predict, summary

RUNS = [json.loads(line) for line in Path(__file__).with_name("recorded.jsonl").read_text().splitlines()]


def distinct(pods):
    return sorted({json.dumps(pod, sort_keys=True) for pod in pods})


@pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run['argo']}-{run['name']}")
def test_recorded_run(argo, run):
    pods, observations = predict(argo, run)
    refusals = [one for one in observations if isinstance(one, ControllerLimit) and one.certain]
    assert bool(refusals) == ("refused" in run)
    if not refusals:
        assert distinct(summary(pod.spec.plain()) for pod in pods) == distinct(run["pods"])
