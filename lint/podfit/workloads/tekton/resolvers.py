"""Tells which source the parameters of the git, bundles and http resolvers name."""

import re
from collections.abc import Mapping

from podfit.model.reference import parse_reference
from podfit.model.source import Source, source_at
from podfit.model.span import has_placeholder
from podfit.workloads.context import Context

FETCHED_RESOLVERS = ("git", "bundles", "http")

_GIT_CONFIG = "git-resolver-config"
# Tekton's release has these in that ConfigMap.
_GIT_DEFAULTS = {"default-url": "https://github.com/tektoncd/catalog.git", "default-revision": "main"}
# This stands for a setting about which the project's files disagree.
_DISPUTED = "<unknown>"
# These providers keep a repository at SERVER/ORG/REPO. Each has the server that it uses if none is named.
_SERVERS = {"github": "github.com", "gitlab": "gitlab.com", "gitea": ""}
_API_ADDRESS = re.compile(r"(https?://)?(?:api\.(?=github\.com))?(.*?)(?:/api/v\d)?/*", re.DOTALL)


class UnknownSource(Exception):
    """The parameters name no source. The message is a clause that can follow "the resolver"."""


def source_named(resolver: str, params: Mapping[str, str], project: Context) -> Source:
    """Return the source, which may still hold variables. Raise UnknownSource."""
    if resolver == "git":
        url = _api_repository(params, project) if params.get("repo") else params.get("url")
        revision = params.get("revision") or _setting("default-revision", params, project)
        url = url or _setting("default-url", params, project)
        if not (url and revision):
            raise UnknownSource("has no known `url` and `revision`; set both")
        return source_at("git", url, "revision", "" if revision == "HEAD" else revision)
    key = "bundle" if resolver == "bundles" else "url"
    if not (written := params.get(key)):
        raise UnknownSource(f"has no `{key}`; add one")
    return _bundle(written) if resolver == "bundles" else source_at("file", written)


def _bundle(written: str) -> Source:
    if has_placeholder(written):
        # A local copy may stand for the repository, whatever its tag is.
        repository, *tag = re.split(r"@|:(?=[^/]*$)", written, maxsplit=1)
        return source_at("bundle", repository, "tag", "".join(tag))
    try:
        reference = parse_reference(written)
    except ValueError as error:
        raise UnknownSource(f"has a `bundle` that is no image reference: {error}") from None
    if reference.digest:
        return source_at("bundle", reference.repository, "digest", reference.digest)
    return source_at("bundle", reference.repository, "tag", reference.tag)


def _api_repository(params: Mapping[str, str], project: Context) -> str:
    """Return the git URL of a repository that the resolver reads through its provider's API."""
    provider = params.get("scmType") or _setting("scm-type", params, project)
    server = params.get("serverURL") or _setting("server-url", params, project)
    org = params.get("org") or _setting("default-org", params, project)
    # Only the project's own copy of the settings shows that they name no server.
    if not server and _setting("scm-type", params, project):
        server = _SERVERS.get(provider, "")
    address = _API_ADDRESS.fullmatch(server)
    if not (address and server and org and (provider or "github") in _SERVERS):
        raise UnknownSource("names no known git server; tekton.resolvers can name a local copy")
    return f"{address[1] or 'https://'}{address[2]}/{org}/{params['repo']}.git"


def _setting(key: str, params: Mapping[str, str], project: Context) -> str:
    profile = params.get("configKey") or "default"
    default = _GIT_DEFAULTS.get(key, "") if profile == "default" else ""
    return project.once(_git_settings).get(f"{profile}.{key}", default)


def _git_settings(project: Context) -> dict[str, str]:
    """Return the git resolver's settings that the project holds, each under PROFILE.KEY."""
    config_maps = project.index.all("", ("ConfigMap",), _GIT_CONFIG)
    blocks = [config_map.node["data"] for config_map in config_maps if config_map.name == _GIT_CONFIG]
    for item in project.index.all("operator.tekton.dev", ("TektonConfig", "TektonPipeline"), _GIT_CONFIG):
        spec = item.node["spec"]
        blocks.append((spec["pipeline"] or spec)[_GIT_CONFIG])
    settings: dict[str, str] = {}
    for key, value in (entry for block in blocks for entry in block.entries.items()):
        full_key = key if "." in key else f"default.{key}"
        if settings.setdefault(full_key, value.text) != value.text:
            settings[full_key] = _DISPUTED
    return settings
