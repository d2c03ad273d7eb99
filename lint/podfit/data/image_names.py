"""What an image's name alone makes certain."""

from functools import cache

from podfit.data import Row, load_table


class PublicMirror(Row):
    prefix: str
    of: str


class LinuxOnlyImages(Row):
    prefix: str
    names: frozenset[str]
    why: str


class WindowsOnlyRepository(Row):
    repository: str
    why: str
    # The row also covers the repositories below this one.
    below: bool = False
    # A tag starts with the Windows release, as "ltsc2022-amd64" does.
    tag_is_release: bool = False


class WindowsTagWord(Row):
    word: str


class ImageNames(Row):
    mirrors: tuple[PublicMirror, ...]
    linux_only: tuple[LinuxOnlyImages, ...]
    windows_only: tuple[WindowsOnlyRepository, ...]
    windows_tags: tuple[WindowsTagWord, ...]


@cache
def image_names() -> ImageNames:
    return load_table("image-names", ImageNames)
