"""podfit agrees with a sample of runs that were recorded from a real controller."""

from pathlib import Path

import pytest

from tekton_recordings import compare, failure, read_recordings

RECORDINGS = read_recordings(Path(__file__).with_name("recorded-v1.15.0.jsonl"))
# The first text is part of the controller's reason for a failure, and the second is part of podfit's.
REASONS = [
    ("CouldntCreateOrUpdateAffinityAssistant", "with its parameter unfilled"),
    ("spec.nodeSelector: Invalid value", "this task has no such parameter"),
    ("an assistant that is never made", "which is never made"),
    ("more than one PersistentVolumeClaim", "only one volume claim"),
    ("non-existent variable", "nothing gives this image a value"),
    ("image: Required value", "a #!win script needs"),
    ("windows script support", "a #!win script needs"),
    ("pipelineSpec requires", "this pipelineSpec needs"),
    ("got neither", "when it stores a v1beta1 object"),
    ("wrong taskName", "the Pipeline has no task"),
    ("zero-length TaskRuns", "which is skipped"),
    ("non-empty values", "an empty array in the when"),
    ("invalid list of done tasks", "an empty matrix"),
]


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda recording: recording["name"])
def test_recording(recording, tmp_path):
    comparison = compare(recording, tmp_path)
    assert comparison.differences == []
    if reason := failure(recording):
        expected = next(ours for theirs, ours in REASONS if theirs in reason)
        assert [fault for fault in comparison.faults if expected in fault.problem]
    else:
        assert comparison.errors == []


def test_the_comparison_notices_each_kind_of_difference(tmp_path):
    recording = next(one for one in RECORDINGS if one["name"] == "probe-after-when")
    *_, pod = recording["pods"]
    changes = {
        "differ": [{**pod, "runtimeClassName": "other"}],
        "missing": [pod, {**pod, "pipelineTask": "other"}],
        "surplus": [],
    }
    for outcome, pods in changes.items():
        (tmp_path / outcome).mkdir()
        changed = {**recording, "pods": [*recording["pods"][:-1], *pods]}
        assert compare(changed, tmp_path / outcome).counts[outcome] == 1
