"""The files behind the paths given, and the user that each one names."""

import os
import shutil
import stat
import sys
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.files.opening import COMPRESSED_SUFFIXES, DAMAGE, check_expansion
from wayfold.stream_app.files.problems import FileError

SUFFIXES = ("csv", "tsv", "tab", "txt", "json", "jsonl", "ndjson", "geojson", "parquet", "gpx", "plt", "rec")
_STANDARD_INPUT = Path("-")


class Found(NamedTuple):
    name: str  # for messages
    path: PurePath  # absolute; a member of an archive has the archive as its folder
    open: Callable[[], IO[bytes]]
    stored_bytes: int


def find_files(paths: Sequence[Path], resources: ExitStack) -> list[Found]:
    """Each file once, in the order given and by name within a folder. They open until `resources` closes."""
    found: dict[PurePath, Found] = {}
    for path in paths:
        try:
            files = list(_files_at(path, resources))
        except (FileError, NotImplementedError, *DAMAGE) as error:
            raise WayfoldError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
        if not files:
            raise WayfoldError(f"{path} holds no file that ends in .{', .'.join(SUFFIXES)}")
        for file in files:
            found.setdefault(file.path, file)
    return list(found.values())


def _files_at(path: Path, resources: ExitStack) -> Iterator[Found]:
    if path != _STANDARD_INPUT and path.is_dir():
        for inner in sorted(_walk(path)):
            if _is_wanted(inner.relative_to(path), (*SUFFIXES, "zip")) and inner.is_file():
                yield from _file_or_members(inner, inner, resources)
    elif path != _STANDARD_INPUT and stat.S_ISREG(path.stat().st_mode):
        yield from _file_or_members(path, path, resources)
    else:
        # A pipe can be read only once.
        copy = Path(resources.enter_context(TemporaryDirectory())) / "pipe"
        with copy.open("wb") as target:
            is_input = path == _STANDARD_INPUT
            shutil.copyfileobj(
                sys.stdin.buffer if is_input else resources.enter_context(path.open("rb")), target
            )
        yield from _file_or_members(Path("stdin") if is_input else path, copy, resources)


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise FileError(f"{error.filename}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in names)


def _file_or_members(path: Path, stored: Path, resources: ExitStack) -> Iterator[Found]:
    absolute = PurePath(os.path.normpath(path.absolute()))
    if path.suffix.lower() != ".zip":
        yield Found(str(path), absolute, lambda: stored.open("rb"), stored.stat().st_size)
        return
    archive = resources.enter_context(zipfile.ZipFile(stored))
    members = [member for member in archive.infolist() if _is_wanted(PurePath(member.filename), SUFFIXES)]
    check_expansion(sum(member.file_size for member in members), stored.stat().st_size)
    for member in sorted(members, key=lambda member: member.filename):
        inner = member.filename.lstrip("/")
        opener = partial(_open_member, archive, member)
        yield Found(f"{path}/{inner}", absolute / inner, opener, member.compress_size)


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except (RuntimeError, ValueError):
        raise FileError("it is encrypted, damaged or packed in an unusual way; unpack it first") from None


def _is_wanted(path: PurePath, suffixes: Sequence[str]) -> bool:
    is_hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts)
    is_geolife_labels = path.name == "labels.txt"
    return not is_hidden and not is_geolife_labels and _unpacked(path).suffix[1:].lower() in suffixes


def _unpacked(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def name_users(paths: Sequence[PurePath]) -> list[str]:
    """The user that each path names. Like names in different folders are different users."""
    owners = [_owner(_unpacked(path)) for path in paths]
    namesakes = defaultdict(set)
    for owner in owners:
        namesakes[owner.name].add(owner.parent)
    shared = {name: os.path.commonpath(list(folders)) for name, folders in namesakes.items()}
    names = (owner.relative_to(shared[owner.name]).as_posix() for owner in owners)
    return [
        unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace")) for name in names
    ]


def _owner(path: PurePath) -> PurePath:
    if path.suffix.lower() == ".plt" and path.parent.name.lower() == "trajectory":
        return path.parent.parent  # GeoLife: USER/Trajectory/START.plt
    if path.suffix.lower() == ".rec" and path.parts[-4:-3] == ("rec",):
        return path.parent.parent  # OwnTracks Recorder: rec/USER/DEVICE/MONTH.rec
    return path.with_suffix("")
