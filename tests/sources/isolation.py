"""Keeps the logins, proxies and config of whoever runs the tests away from the fetchers."""

import os

from podfit.registry.client import Registries
from podfit.registry.transport import Access
from podfit.sources.fetcher import Network


def empty_home(folder, monkeypatch):
    folder.mkdir()
    for name in list(os.environ):
        is_setting = name.startswith(("GIT_", "SSH_", "HELM_", "XDG_", "DOCKER_", "REGISTRY_"))
        if is_setting or name.upper().endswith(("_PROXY", "_CA_BUNDLE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return folder


def loopback_network(mirrors=None, as_written=str, **access):
    return Network(Registries(Access(**{"plain_http": ("127.0.0.1",), **access})), mirrors or {}, as_written)
