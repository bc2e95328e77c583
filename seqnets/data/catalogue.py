"""Public data sets by name: where their files live, and how they get there."""

import hashlib
import os
import tempfile
import zipfile
from pathlib import Path

import platformdirs

from seqnets.data.published import CATALOGUE, Archive, Entry
from seqnets.messages import UnavailableError, UserError, notify

TIMEOUT_SECONDS = (3.0, 10.0)  # to connect, and between bytes


def data_folder() -> Path:
    return Path(
        os.environ.get("SEQNETS_DATA") or platformdirs.user_cache_dir("seqnets")
    ).expanduser()


def fetch(name: str) -> list[Path]:
    """The checked files of a catalogue entry, downloaded if need be."""
    entry, folder = CATALOGUE[name], data_folder() / name
    for file, checksum in entry.files.items():
        path = folder / file
        if not path.exists():
            _obtain(entry, folder, file)
        with path.open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != checksum:
                raise UserError(
                    f"{path} is not the published file: its SHA-256 differs. "
                    f"Delete it, or replace it with {file} from {_origin(entry)}."
                )
    return [folder / file for file in entry.files]


def _obtain(entry: Entry, folder: Path, file: str) -> None:
    if os.environ.get("SEQNETS_OFFLINE", "0").lower() not in {"", "0", "false"}:
        raise _unavailable(entry, folder, "SEQNETS_OFFLINE forbids downloads")
    try:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        if entry.archive:
            _unpack(entry, entry.archive, folder)
        else:
            _download(entry, folder, file, entry.files[file], folder / file)
    except OSError as error:
        raise _unavailable(entry, folder, f"{folder} cannot be written") from error


def _unpack(entry: Entry, archive: Archive, folder: Path) -> None:
    """Only listed members come out, under our names, and each appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        zipped, member = Path(scratch, "archive"), Path(scratch, "member")
        _download(entry, folder, archive.name, archive.checksum, zipped)
        with zipfile.ZipFile(zipped) as members:
            for file in entry.files:
                if not (folder / file).exists():
                    member.write_bytes(members.read(archive.folder + file))
                    (folder / file).parent.mkdir(parents=True, exist_ok=True)
                    member.replace(folder / file)


def _download(entry: Entry, folder: Path, name: str, checksum: str, target: Path) -> None:
    import pooch
    import requests

    pooch.get_logger().setLevel("WARNING")
    failures = []
    for mirror in entry.mirrors:
        notify(f"Downloading {mirror}{name}")
        try:
            # pooch moves the file into place only once its checksum is right.
            pooch.retrieve(
                mirror + name,
                known_hash=checksum,
                fname=target.name,
                path=target.parent,
                downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS),
            )
            return
        except requests.HTTPError as error:
            failures.append(f"HTTP {error.response.status_code}")
        except requests.RequestException:
            failures.append("no complete answer")
        except ValueError:
            failures.append("wrong checksum")
    raise _unavailable(entry, folder, f"every mirror failed ({', '.join(failures)})")


def _origin(entry: Entry) -> str:
    if entry.archive:
        return f"the folder {entry.archive.folder} inside {entry.mirrors[0]}{entry.archive.name}"
    return entry.mirrors[0]


def _unavailable(entry: Entry, folder: Path, reason: str) -> UnavailableError:
    missing = [file for file in entry.files if not (folder / file).exists()]
    return UnavailableError(
        f"{folder.name} is not on disk and {reason}.\n"
        f"To get it, put {', '.join(missing)} from {_origin(entry)} in {folder}."
    )
