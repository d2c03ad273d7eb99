"""`podfit snapshot import` on what the real tools print. None of these commands needs an engine."""

import subprocess

import pytest

from podfit.model.errors import InputError
from podfit.snapshot.offline import Imports
from support import require

DOCKER = "docker manifest inspect --insecure {}"
DOCKER_VERBOSE = "docker manifest inspect --insecure -v {}"
SKOPEO = "skopeo inspect --tls-verify=false docker://{}"
WINDOWS = "windows/amd64:10.0.17763.1"


@pytest.fixture
def imported(tmp_path):
    def imported(command, name):
        program, *arguments = command.format(name).split()
        saved = tmp_path / "saved.json"
        saved.write_bytes(subprocess.check_output([require(program), *arguments]))
        imports = Imports()
        imports.add(f"{name}={saved}")
        (record,) = imports.records.values()
        return record

    return imported


@pytest.mark.parametrize("command", [DOCKER, DOCKER_VERBOSE, "crane manifest {}", f"{SKOPEO} --raw"])
@pytest.mark.parametrize("platforms", [("linux/amd64",), ("linux/arm64/v8", "unknown/unknown", WINDOWS)])
def test_an_index_is_imported_as_it_is_resolved(real, push, resolve, imported, command, platforms):
    push("saved:index", *platforms)
    record = imported(command, f"{real.open}/saved:index")
    assert (record.is_index, record.entries) == (True, resolve(f"{real.open}/saved:index").entries)


@pytest.mark.parametrize("command", [DOCKER_VERBOSE, "crane config {}", f"{SKOPEO} --config"])
def test_a_single_manifest_keeps_its_windows_build(real, builder, push, imported, command):
    push("saved:single", builder.image(WINDOWS))
    record = imported(command, f"{real.open}/saved:single")
    assert (record.is_index, list(map(str, record.platforms))) == (False, [WINDOWS])


def test_a_summary_of_an_index_is_not_taken_for_a_single_manifest(real, imported):
    with pytest.raises(InputError, match="add --raw"):
        imported(f"{SKOPEO} --override-os=linux --override-arch=amd64", f"{real.open}/team/app:1")
