"""Fetches a commit with the real git, and reads its files from the object store.

Nothing is checked out, so no hook, filter or attribute takes effect. A submodule's folder is absent.
"""

import re
import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from podfit.files.source_store import MAX_SOURCE_BYTES
from podfit.model.source import Pin, Source
from podfit.oci.once import Once
from podfit.sources.archives import Budget, Link, bounded
from podfit.sources.fetcher import Network, SourceError, SourceFile
from podfit.sources.git_faults import access_fault, other_fault
from podfit.sources.git_process import MAX_LISTING_BYTES, Git, GitFailed, Unreachable
from podfit.sources.git_refs import COMMIT, Refs, may_be_other_ref, parse_refs, pin_among
from podfit.sources.git_remote import Remote, remote_at

_FETCH = ("fetch", "--progress", "--no-tags", "--no-recurse-submodules")
_HISTORY = ("+refs/heads/*:refs/fetched/heads/*", "+refs/tags/*:refs/fetched/tags/*")
# A name from the server is passed back to git only if it can be neither an option nor a refspec.
_PLAIN_REF = re.compile(r"refs/[^\x00-\x20:*^]+")
_BLOB = re.compile(r"(\d+) blob (\w+) +(\d+)\t(.*)", re.S)
_LINK_MODE = "120000"


class GitFetcher:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._git = Git()
        self._empty: Once[Path] = Once()
        self._remotes: Once[Remote] = Once()
        self._listings: Once[Refs] = Once()
        self._histories: Once[Path] = Once()
        self._holders: Once[Path] = Once()
        # Asking again for each source would add up the time-outs, and a wrong login could lock the account.
        self._given_up: dict[str, str] = {}

    def resolve(self, source: Source) -> Pin:
        remote, written = self._remote(source), source.constraint.lower()
        if source.by in ("commit", "revision") and COMMIT.fullmatch(written):
            return Pin(commit=written)
        refs = self._refs(remote, source)
        if pin := pin_among(source, refs):
            return pin
        history = self._history(remote, next(iter(refs.values()), ""))
        commit = self._commit_in(history, written)
        if commit is None:
            raise SourceError(f"no single commit of a branch or tag starts with {written}; write it in full")
        self._holders.get((remote.url, commit), lambda: history)
        return Pin(commit=commit)

    def files(self, source: Source, pin: Pin) -> Iterator[SourceFile]:
        if not COMMIT.fullmatch(pin.commit):
            raise SourceError("the lock names no full commit for it; run `podfit update --refresh`")
        remote = self._remote(source)
        holder = self._holders.get((remote.url, pin.commit), partial(self._fetch, remote, source, pin.commit))
        yield from bounded(self._entries(holder, pin.commit))

    def close(self) -> None:
        """Also stop every git that is running. Any thread may call this."""
        self._git.close()

    def _empty_repository(self) -> Path:
        return self._empty.get(None, self._git.new_repository)

    def _remote(self, source: Source) -> Remote:
        find = partial(remote_at, source.url, self._network, self._git, self._empty_repository())
        return self._remotes.get(source.url, find)

    def _refs(self, remote: Remote, source: Source) -> Refs:
        # A host may list a ref for each of a great many pull requests.
        limits = () if may_be_other_ref(source) else ("--heads", "--tags")

        def ask() -> Refs:
            listing = self._ask(remote, self._empty_repository(), ["ls-remote", *limits, "--", remote.url])
            if listing is None:
                raise other_fault(remote)
            return parse_refs(listing)

        return self._listings.get((remote.url, limits), ask)

    def _fetch(self, remote: Remote, source: Source, commit: str) -> Path:
        """Return a repository that holds the commit. Ask for more only where the server refuses less."""
        if holder := self._fetched(remote, commit, ["--depth=1"], [commit]):
            return holder
        refs = self._refs(remote, source)
        tips = [name for name in refs if refs[name] == commit and _PLAIN_REF.fullmatch(name)]
        for depth in (["--depth=1"], []) if tips else ():
            holder = self._fetched(remote, commit, depth, tips[:1])
            if holder and self._commit_in(holder, commit):
                return holder
        history = self._history(remote, commit)
        if not self._commit_in(history, commit):
            raise SourceError(
                f"the repository has no commit {commit}; check it, "
                "or run `podfit update --refresh` if the history was rewritten"
            )
        return history

    def _history(self, remote: Remote, any_commit: str) -> Path:
        def fetch() -> Path:
            if history := self._fetched(remote, any_commit, [], _HISTORY):
                return history
            raise other_fault(remote)

        return self._histories.get(remote.url, fetch)

    def _fetched(
        self, remote: Remote, any_commit: str, options: Sequence[str], wanted: Sequence[str]
    ) -> Path | None:
        """Fetch into a new repository, whose hash function the length of a commit tells."""
        repository = self._git.new_repository("sha256" if len(any_commit) == 64 else "sha1")
        output = None
        try:
            output = self._ask(remote, repository, [*_FETCH, *options, "--", remote.url, *wanted])
        finally:
            if output is None:
                shutil.rmtree(repository, ignore_errors=True)
        return None if output is None else repository

    def _ask(self, remote: Remote, repository: Path, arguments: Sequence[str]) -> str | None:
        """Return git's output, or None if it reached the repository and then failed."""
        if remote.url not in self._given_up:
            try:
                return self._git.text(repository, arguments, remote.connection)
            except GitFailed as failure:
                if not (fault := access_fault(failure.complaint, remote)):
                    return None
                self._given_up[remote.url] = str(fault)
            except Unreachable as silence:
                self._given_up[remote.url] = str(silence)
        raise Unreachable(self._given_up[remote.url])

    def _commit_in(self, repository: Path, digits: str) -> str | None:
        try:
            return self._git.text(repository, ["rev-parse", "--verify", f"{digits}^{{commit}}"]).strip()
        except GitFailed:
            return None

    def _entries(self, repository: Path, commit: str) -> Iterator[SourceFile | Link]:
        listing = self._git.text(repository, ["ls-tree", "-r", "-z", "--long", "--full-tree", commit])
        budget, blobs = Budget(), []
        # A small pack can hold a huge tree, so the sizes are added up before any file is read.
        for match in filter(None, map(_BLOB.fullmatch, listing.split("\0"))):
            budget.add_entry(int(match[3]))
            blobs.append(match.groups())
        wanted = "".join(f"{blob}\n" for _, blob, _, _ in blobs).encode()
        limit = MAX_SOURCE_BYTES + MAX_LISTING_BYTES
        with self._git.output(repository, ["cat-file", "--batch"], given=wanted, limit=limit) as stream:
            for mode, _, size, name in blobs:
                # Each content stands between a line that describes it and a line break.
                stream.readline()
                data = stream.read(int(size))
                stream.readline()
                yield Link(name, data.decode("utf-8", "replace")) if mode == _LINK_MODE else (name, data)
