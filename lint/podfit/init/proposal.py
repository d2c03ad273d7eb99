"""Works out the config that `podfit init` writes."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from podfit.config.loading import Config, find_config, load_config, parse_config
from podfit.engine.checker import Checker
from podfit.files.cache import Cache
from podfit.files.discovery import git_root
from podfit.files.files import Files
from podfit.files.names import CONFIG_NAMES
from podfit.init.eksctl import read_eksctl
from podfit.init.folding import Folding, fold
from podfit.init.groups import NodeGroups
from podfit.init.karpenter import read_karpenter
from podfit.init.nodes import read_nodes
from podfit.init.writing import config_text
from podfit.model.errors import InputError
from podfit.model.pool import Pool
from podfit.model.record import Record, replace
from podfit.project.project import Project
from podfit.syntax.text import TextFile

_WRITTEN_KEYS = ("pools", "complete", "kubernetes", "provider")


class ProposedConfig(Record):
    text: str
    pools: tuple[Pool, ...]
    # What the user should know, beyond the pools. Most stand in the text as comments too.
    remarks: tuple[str, ...]


def config_location(start: Path) -> Path:
    """The config that applies in the folder `start`, or where one belongs."""
    return find_config(start) or (git_root(start) or start) / CONFIG_NAMES[0]


def propose(start: Path, dumps: Sequence[TextFile], cache: Cache | None = None) -> ProposedConfig:
    """From these node dumps, or with none from the declarations in the project around `start`."""
    survey = NodeGroups()
    for dump in dumps:
        read_nodes(dump, survey)
    old = _old_config(start)
    files = Files(old.root, old.exclude, CONFIG_NAMES)
    # Every file counts here, whichever cluster the old config gives it to.
    checker = Checker(Project(replace(old, clusters=()), files, cache or Cache(None)))
    if not dumps:
        index = checker.project.index(old.default)
        read_eksctl(index, survey)
        read_karpenter(index, survey)
    if not survey.groups:
        raise survey.left_out[0] if survey.left_out else _nothing_found(checker)
    keys = (
        one.key
        for judged in checker.run(with_verdicts=True).distinct_pods()
        for one in judged.pod.placement.required
        if not one.on_field
    )
    folding = fold(survey.groups, {key.text for key in keys if key.known and key.text})
    remarks = [*map(str, survey.left_out), *survey.remarks, *_label_remarks(folding)]
    text = config_text(folding, remarks)
    config = _parsed(old, text)
    try:
        config = _parsed(old, text + "".join(_other_keys(load_config(start))))
    except InputError as error:
        remarks.append(f"The other keys of {old.file.path} could not be carried over: {error.message}")
    return ProposedConfig(config.file.text, config.default.pools, tuple(remarks))


def _old_config(start: Path) -> Config:
    """Its `helm`, `exclude` and `kinds` decide which pods there are. A broken one is as good as none."""
    try:
        return load_config(start)
    except InputError:
        location = config_location(start)
        return parse_config(location.parent, TextFile(location.name, ""))


def _parsed(old: Config, text: str) -> Config:
    return parse_config(old.root, TextFile(old.file.path, text))


def _other_keys(old: Config) -> Iterator[str]:
    """The old config's blocks that init does not write, each with the comment above it."""
    starts = {name: key.span for name, key in old.tree.keys.items()}
    kept = [name for name in starts if name not in _WRITTEN_KEYS]
    if kept and any(span.column > 1 for span in starts.values()):
        raise InputError("its keys do not each start a line")
    lines = old.file.text.replace("\r\n", "\n").split("\n")
    firsts = {}
    for name, span in starts.items():
        first = span.line - 1
        while first and lines[first - 1].startswith("#"):
            first -= 1
        firsts[name] = first
    for name in kept:
        end = min((first for first in firsts.values() if first > firsts[name]), default=len(lines))
        yield "\n" + "\n".join(lines[firsts[name] : end]).rstrip("\n") + "\n"


def _label_remarks(folding: Folding) -> Iterator[str]:
    if folding.absent_keys:
        yield f"Manifests select on labels that none of these pools has: {', '.join(folding.absent_keys)}."
    if folding.unknown_keys:
        yield (
            "Manifests select on labels that some declarations leave open, so no pool lists them: "
            f"{', '.join(folding.unknown_keys)}."
        )


def _nothing_found(checker: Checker) -> InputError:
    dumps = checker.project.files.mentioning(["Node"])
    saved = f"\nor, if that is a node dump:  podfit init --nodes {dumps[0]}" if dumps else ""
    return InputError(
        "found no Karpenter NodePool and no eksctl node group in this project\n"
        f"describe the cluster with:  kubectl get nodes -o yaml | podfit init --nodes -{saved}"
    )
