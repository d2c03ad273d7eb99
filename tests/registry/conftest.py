import json
import os
import socket
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from podfit.registry import transport
from registry import servers
from snapshot.made_up import Builder
from support import require


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No login, proxy or CA of whoever runs the tests, and no host but loopback."""
    folder = tmp_path / "home"
    (folder / ".docker").mkdir(parents=True)
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_CA_BUNDLE")) or name.startswith(
            ("XDG_", "DOCKER_", "REGISTRY_")
        ):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host == "127.0.0.1"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setattr(transport, "RETRY", transport.RETRY.new(backoff_max=0.01))
    return folder


@pytest.fixture
def log_in(home):
    def write(config):
        (home / ".docker/config.json").write_text(json.dumps(config))

    return write


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    """Four registries on one storage, which holds team/app:1 and public/app:1. Push through `open`."""
    for program in ("docker-registry", "htpasswd", "openssl"):
        require(program)
    folder = tmp_path_factory.mktemp("registry")
    tls = servers.make_certificate(folder)
    passwords = folder / "htpasswd"
    subprocess.run(["htpasswd", "-Bbc", passwords, servers.USER, servers.PASSWORD], check=True)
    with ExitStack() as stack:
        issuer = stack.enter_context(servers.serve(servers.token_service(*tls)))
        token = {"realm": f"http://{issuer.host}/token", "service": "test", "issuer": "test"}
        options = {
            "open": {},
            "basic": {"auth": {"htpasswd": {"realm": "test", "path": str(passwords)}}},
            "token": {"auth": {"token": {**token, "rootcertbundle": str(tls[0])}}},
            "tls": {"tls": tls},
        }
        hosts = {
            name: stack.enter_context(servers.docker_registry(folder, **o)) for name, o in options.items()
        }
        builder = Builder()
        index = builder.index("linux/amd64", builder.image("linux/arm64", {"etc": None}))
        for name in ("team/app:1", "public/app:1"):
            servers.push(hosts["open"], name, builder, index)
        yield SimpleNamespace(**hosts, issuer=issuer, certificate=tls[0], key=tls[1], digest=index["digest"])


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda answer, tls=None: stack.enter_context(servers.serve(answer, tls))


@pytest.fixture
def front(real, serve):
    """The open registry behind a relay that logs requests. Its `fault(request)` may answer first."""
    server = serve(lambda request: server.fault(request) or servers.relay(real.open, request))
    server.fault = lambda request: None
    return server


@pytest.fixture
def builder():
    return Builder()


@pytest.fixture
def push(real, builder):
    """Pushes a descriptor, or an index of the platforms given, and gives its digest."""

    def push(name, *members):
        descriptor = builder.index(*members) if isinstance(members[0], str) else members[0]
        servers.push(real.open, name, builder, descriptor)
        return descriptor["digest"]

    return push


@pytest.fixture
def resolve():
    """Resolves references one after the other with one client, and gives the last record."""
    from podfit.model.reference import parse_reference
    from podfit.registry.client import Registries

    def resolve(*names, known=None, **access):
        registries = Registries(transport.Access(**{"plain_http": ("127.0.0.1",), **access}))
        refs = map(parse_reference, names)
        return [registries.repository(ref).resolve(ref.digest or ref.tag, known) for ref in refs][-1]

    return resolve
