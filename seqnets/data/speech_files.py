"""Recordings with their transcripts, as users keep them in files and folders."""

import collections
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from seqnets.data import class_folders, files, manifests, parts, sound, tables, transcripts
from seqnets.data.manifests import Entry, Finder
from seqnets.messages import UserError

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
FSDD_NAME = re.compile(r"(?P<digit>[0-9])_(?P<speaker>[^\W\d_]+)_(?P<index>[0-9]+)")
FSDD_TEST_TAKES = 5
SPEECH_COMMANDS_NAME = re.compile(r"(?P<speaker>\w+)_nohash_[0-9]+")

Parts = dict[str, list[Entry]]


def read_parts(
    root: Path, encoding: str, audio_column: str | None, text_column: str | None
) -> Parts:
    """The entries of each part; all under "train" if the set is not split."""
    listed, found = _survey(root, encoding)
    if found:
        parts.refuse_columns(root, audio_column=audio_column, text_column=text_column)
        return found
    located, find = parts.by_name(root, listed), _finder(root)
    for part, paths in located.items():
        parts.note_merge(paths)
        found[part] = [
            entry
            for path in paths
            for entry in manifests.read(path, encoding, find, audio_column, text_column)
        ]
        if paths[1:]:
            _refuse_disagreement(found[part], paths)
    return found if len(found) > 1 else _divided(root, found["train"])


def read_labelled(
    root: Path, encoding: str, audio_column: str | None, text_column: str | None
) -> list[Entry]:
    if root.is_dir():
        return parts.together(root, read_parts(root, encoding, audio_column, text_column))
    _refuse_lone_recording(root)
    return manifests.read(root, encoding, _finder(root), audio_column, text_column)


def read_inputs(
    root: Path, encoding: str, audio_column: str | None, text_column: str | None
) -> list[Path]:
    if root.is_dir():
        everything = list(files.descendants(root))
        if not (found := [path for path in everything if sound.is_recording(path)]):
            raise UserError(f"{root} holds no recordings.")
        parts.pass_over([path for path in everything if not sound.is_recording(path)], "not sound")
        return found
    if files.suffix(root) not in {"", *files.LISTS, *tables.SUFFIXES}:
        return [root]
    entries = manifests.read(root, encoding, _finder(root), audio_column, text_column, False)
    return [entry.path for entry in entries]


def spoken_digits(paths: Sequence[Path]) -> Parts:
    """Recordings named as FSDD's are, with its split where they have both sides of it."""
    found = collections.defaultdict(list)
    for path in paths:
        digit, speaker, index = path.stem.split("_")
        part = "test" if int(index) < FSDD_TEST_TAKES else "train"
        found[part].append(Entry(path, DIGITS[int(digit)], speaker))
    return dict(found) if len(found) > 1 else {"train": found.popitem()[1]}


def _finder(root: Path) -> Finder:
    return Finder(root if root.is_dir() else root.parent)


def _refuse_disagreement(entries: Sequence[Entry], paths: Sequence[Path]) -> None:
    """One of the manifests may list something else, such as speakers or pinyin."""
    texts: dict[Path, str] = {}
    for path, text, *_ in entries:
        if (other := texts.setdefault(path, text)) != text:
            raise UserError(
                f"{paths[0]} and the manifests beside it give {path} two transcripts: "
                f"{other[:40]!r} and {text[:40]!r}. Name one manifest instead of the folder."
            )


def _refuse_lone_recording(path: Path) -> None:
    if sound.is_recording(path):
        raise UserError(f"{path} has no transcript. Give a manifest, or a folder for each word.")


def _survey(root: Path, encoding: str) -> tuple[list[Path], Parts]:
    """The manifests of a file or folder, or else what its names and small files say."""
    if not root.is_dir():
        _refuse_lone_recording(root)
        return [root], {}
    paths, find = parts.data_files(root), _finder(root)
    recordings = [path for path in paths if sound.is_recording(path)]
    others = [path for path in paths if not sound.is_recording(path)]
    notes = {
        path.with_suffix(""): path for path in others if files.suffix(path) in {".txt", ".lab"}
    }
    beside = {path: notes.get(path.with_suffix("")) for path in recordings}
    if 2 * sum(map(bool, beside.values())) > len(recordings):
        return [], _divided(root, _read_beside(beside, encoding))
    listed = {path: manifests.is_manifest(path, encoding, find) for path in others}
    parts.pass_over([path for path in others if not listed[path]], "neither sound nor a manifest")
    if any(listed.values()):
        return [path for path in others if listed[path]], {}
    if not recordings:
        raise UserError(f"{root} holds neither recordings nor a manifest.")
    return [], _read_names(root, recordings)


def _read_beside(beside: Mapping[Path, Path | None], encoding: str) -> list[Entry]:
    """Each recording's transcript is in a text file of the same name."""
    entries = []
    for path, note in beside.items():
        text = transcripts.normalised("".join(files.lines(note, encoding))) if note else ""
        if not text:
            raise UserError(f"{path} has no transcript in {path.stem}.txt, as the others have.")
        entries.append(Entry(path, text))
    return entries


def _read_names(root: Path, recordings: Sequence[Path]) -> Parts:
    classes = class_folders.find(root, recordings)
    if len(set(classes.values())) < 2 and all(FSDD_NAME.fullmatch(p.stem) for p in recordings):
        found = spoken_digits(recordings)
        divided = _divided(root, [entry for entries in found.values() for entry in entries])
        return divided if len(divided) > 1 else found
    if not classes:
        raise UserError(
            f"{recordings[0]} has no transcript. Add a manifest with the columns path and text, "
            "or put the recordings of each word in a folder named after it."
        )
    return {
        part: [_in_word_folder(path, word) for path, word in words.items()]
        for part, words in class_folders.read(root, recordings).items()
    }


def _in_word_folder(path: Path, word: str) -> Entry:
    if not (text := transcripts.normalised(word)):
        raise UserError(f"{path} lies in the folder {word}, whose name holds no word.")
    named = FSDD_NAME.fullmatch(path.stem) or SPEECH_COMMANDS_NAME.fullmatch(path.stem)
    return Entry(path, text, named["speaker"] if named else "")


def _divided(root: Path, entries: Sequence[Entry]) -> Parts:
    """One list may cover several parts, which a column or the recordings' folders name."""
    if found := parts.by_column(root, entries, [entry.part for entry in entries]):
        return found
    folders = class_folders.by_part(root, {entry.path: entry.text for entry in entries})
    return {part: [e for e in entries if e.path in paths] for part, paths in folders.items()}
