"""The files behind the paths given, and the user that each one names."""

import os
import re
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
_REFUSED_BY_NAME = ("kml", "kmz", "tcx", "fit")  # found, so that the user hears why they were not read
_TAKEOUT = "Takeout"
_GOOGLE_MONTH = re.compile(r"\d{4}_[A-Z]{3,9}\.json")
_STANDARD_INPUT = Path("-")


class Found(NamedTuple):
    name: str  # for messages
    path: PurePath  # absolute; a member of an archive has the archive as its folder
    open: Callable[[], IO[bytes]]
    stored_bytes: int
    length: int = 0  # of what `open` gives
    is_in_takeout: bool = False  # where all but the location history is of no use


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
        for inner in sorted(_walk(path), key=lambda inner: inner.parts):
            below = inner.parts[len(path.parts) :]
            if _is_wanted(below, "zip") and inner.is_file():
                is_in_takeout = _TAKEOUT in (path.name, *below[:-1])
                for file in _file_or_members(inner, inner, resources):
                    yield file._replace(is_in_takeout=True) if is_in_takeout else file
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
        size = stored.stat().st_size
        yield Found(str(path), absolute, lambda: stored.open("rb"), size, size)
        return
    archive = resources.enter_context(zipfile.ZipFile(stored))
    members = [member for member in archive.infolist() if _is_wanted(PurePath(member.filename).parts)]
    check_expansion(sum(member.file_size for member in members), stored.stat().st_size)
    for member in sorted(members, key=lambda member: member.filename):
        inner = member.filename.lstrip("/")
        opener = partial(_open_member, archive, member)
        sizes = member.compress_size, member.file_size
        yield Found(f"{path}/{inner}", absolute / inner, opener, *sizes, inner.startswith(f"{_TAKEOUT}/"))


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except RuntimeError, ValueError:
        raise FileError("it is encrypted, damaged or packed in an unusual way; unpack it first") from None


def _is_wanted(parts: Sequence[str], *more_suffixes: str) -> bool:
    is_hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in parts)
    if not parts or is_hidden or parts[-1] == "labels.txt":  # GeoLife's labels are not positions
        return False
    return _unpacked(PurePath(parts[-1])).suffix[1:].lower() in (*SUFFIXES, *_REFUSED_BY_NAME, *more_suffixes)


def _unpacked(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def name_users(files: Sequence[Found]) -> list[str]:
    """The user that each file's path names. Like names in different folders are different users."""
    paths = [_unpacked(file.path) for file in files]
    histories = {_owner(path) for path in paths if _GOOGLE_MONTH.fullmatch(path.name)}
    owners = [
        _takeout_owner(path)
        if file.is_in_takeout
        else path.parent
        if path.name == "Records.json" and path.parent in histories
        else _owner(path)
        for file, path in zip(files, paths, strict=True)
    ]
    namesakes = defaultdict(set)
    for owner in set(owners):
        namesakes[owner.name].add(owner.parent)
    shared = {name: os.path.commonpath(list(folders)) for name, folders in namesakes.items()}
    names = {owner: os.fsencode(owner.relative_to(shared[owner.name]).as_posix()) for owner in set(owners)}
    return [unicodedata.normalize("NFC", names[owner].decode(errors="backslashreplace")) for owner in owners]


def _takeout_owner(path: PurePath) -> PurePath:
    """A Takeout is one person's, though a large one comes as NAME-001.zip, NAME-002.zip and so on."""
    folder = next(parent for parent in path.parents if parent.name == _TAKEOUT)
    name = re.sub(r"(?i)(-\d{3})?\.zip$", "", folder.parent.name)
    return folder if name == folder.parent.name or not name else folder.parent.with_name(name)


def _owner(path: PurePath) -> PurePath:
    if path.suffix.lower() == ".plt" and path.parent.name.lower() == "trajectory":
        return path.parent.parent  # GeoLife: USER/Trajectory/START.plt
    if path.suffix.lower() == ".rec" and path.parts[-4:-3] == ("rec",):
        return path.parent.parent  # OwnTracks Recorder: rec/USER/DEVICE/MONTH.rec
    if _GOOGLE_MONTH.fullmatch(path.name):  # USER/Semantic Location History/2020/2020_MAY.json
        is_in_year = path.parent.name == path.name[:4]
        folder = path.parents[is_in_year]
        return folder.parent if folder.name == "Semantic Location History" else folder
    return path.with_suffix("")
