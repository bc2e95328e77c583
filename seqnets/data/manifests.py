"""Manifests: tables and lists that name recordings and say what is spoken in them."""

import collections
import functools
import itertools
import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from seqnets.data import files, parts, sound, tables, transcripts
from seqnets.data.delimited import HEADER_LINES
from seqnets.data.tables import Table
from seqnets.messages import UserError

# The earlier of two names wins.
AUDIO = (
    "audio_filepath audio_path audio_file audio_filename wav_filename wav_path wav_file path "
    "file_path filepath file_name filename audio wav file recording clip sound "
    "音频路径 音频文件 文件路径 路径 文件名 音频 录音 语音 文件 utt_id utterance_id id key"
)
TEXT = (
    "normalized_text normalized_transcription transcript transcription sentence text txt words "
    "wrd word label 转写 转录 文本 文字 句子 内容 标注 标签"
)
SPEAKER = "speaker speaker_id speaker_name spk spk_id client_id 说话人 发音人 朗读者"
START = "offset start start_time begin 开始时间"


class Entry(NamedTuple):
    path: Path
    text: str = ""  # normalised
    speaker: str = ""
    part: str = ""  # if the manifest has a column for it


class Finder:
    """Finds the recordings that manifests in a folder name: by path, or by name alone."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def __call__(self, cell: str, manifest: Path) -> list[Path]:
        """Every file that the cell may mean."""
        try:
            if (path := files.existing(cell, beside=manifest)).is_file():
                return [path]
        except UserError:
            pass
        written = PureWindowsPath(cell.strip("'\" ").casefold())  # either kind of slash
        found = [path for path in self._named.get(written.name, []) if self._fits(path, written)]
        return [path for path in found if path.is_relative_to(manifest.parent)] or found

    def _fits(self, path: Path, written: PureWindowsPath) -> bool:
        """Folders must agree too, or a missing ann/1.wav would become bob/1.wav."""
        inner = path.relative_to(self._root).parent.parts[::-1]
        outer = written.parent.parts[::-1]
        # An absolute path may come from the machine on which the manifest was written.
        enough = bool(written.root) or len(outer) <= len(inner)
        return enough and all(a.casefold() == b for a, b in zip(inner, outer, strict=False))

    @functools.cached_property
    def _named(self) -> dict[str, list[Path]]:
        named = collections.defaultdict(list)
        for path in filter(sound.is_recording, files.descendants(self._root)):
            named[path.name.casefold()].append(path)
            named[path.stem.casefold()].append(path)
        return named


def read(
    path: Path,
    encoding: str,
    find: Finder,
    audio_column: str | None,
    text_column: str | None,
    labelled: bool = True,
) -> list[Entry]:
    is_name = tables.any_of(f"{AUDIO} {TEXT} {SPEAKER}", audio_column, text_column)
    separator = _bare_separator(path, encoding, find, is_name)
    table = (
        _bare_table(path, encoding, separator)
        if separator
        else tables.read(path, encoding, is_name)
    )
    _refuse_stretches(table)
    audio = _audio_column(table, audio_column, find)
    where, blank = f"{path}, {table.unit}", [""] * len(table.rows)
    numbers, cells, texts = [number for number, _ in table.rows], table.column(audio), blank
    if labelled:
        text = _text_column(table, text_column, audio, separator == r"\|")
        texts = [*map(transcripts.normalised, table.column(text))]
        tables.complete(
            [*zip(numbers, cells, texts, strict=True)], where, ("recording", "transcript")
        )
    speakers, splits = (
        blank if (index := table.named(known.split())) is None else table.column(index)
        for known in (SPEAKER, parts.COLUMN_NAMES)
    )
    return [
        Entry(_only(find(cell, path), cell, f"{where} {number}"), said, speaker, split)
        for number, cell, said, speaker, split in zip(
            numbers, cells, texts, speakers, splits, strict=True
        )
        if (cell and said) or not labelled
    ]


def is_manifest(path: Path, encoding: str, find: Finder) -> bool:
    """Any table is one. Plain text is one if it has a recording and more on one of its lines."""
    if files.suffix(path) in tables.SUFFIXES:
        return True
    if files.suffix(path) not in files.LISTS and path.name != "text":  # Kaldi's, unlike its utt2spk
        return False
    rows = [re.split(r"[\s|,;]+", line) for line in _top(path, encoding) if not find(line, path)]
    return any(_names_recordings(cells, path, find) for cells in rows if cells[1:])


def _top(path: Path, encoding: str) -> list[str]:
    lines = itertools.islice(files.numbered_lines(path, encoding), HEADER_LINES)
    return [line.strip() for _, line in lines]


def _names_recordings(cells: Iterable[str], path: Path, find: Finder) -> int:
    return sum(
        _has_ending(cell) or any(map(sound.is_recording, find(cell, path))) for cell in cells
    )


def _has_ending(cell: str) -> bool:
    return sound.is_recording(Path(cell))


def _bare_separator(
    path: Path, encoding: str, find: Finder, is_name: Callable[[str], bool]
) -> str | None:
    """The pattern between a name and its text in lines that have neither header nor quoting."""
    suffix = files.suffix(path)
    if suffix in tables.JSON | files.NOT_TEXT:
        return None
    top = _top(path, encoding)
    if any(is_name(tables.name_key(re.split(r"[|,;\t]", line)[0])) for line in top):
        return None
    # As LJSpeech; a list of paths, which may hold spaces; as Kaldi.
    for separator in [r"\|", r"\n", r"\s+"][: 1 if suffix in tables.SUFFIXES else 3]:
        rows = [re.split(separator, line, maxsplit=1) for line in top]
        firsts = [cells[0].strip() for cells in rows if cells[1:] or separator == r"\n"]
        if 2 * len(firsts) > len(top) and any(find(cell, path) for cell in firsts):
            return None if separator == r"\s+" and "\t" in top[0] else separator
    return None


def _bare_table(path: Path, encoding: str, separator: str) -> Table:
    rows = [
        (number, [*map(str.strip, re.split(separator, line.strip(), maxsplit=separator != r"\|"))])
        for number, line in files.numbered_lines(path, encoding)
    ]
    width = max(len(cells) for _, cells in rows)
    full = [(number, cells + [""] * (width - len(cells))) for number, cells in rows if any(cells)]
    return Table(path, None, full)


def _refuse_stretches(table: Table) -> None:
    index = table.named(START.split())
    for number, cells in table.rows:
        if index is not None and cells[index].strip("0.,:"):
            raise UserError(
                f"{table.path}, {table.unit} {number} starts within a recording. "
                "Cut the recordings so that each row has a file of its own."
            )


def _audio_column(table: Table, choice: str | None, find: Finder) -> int:
    if choice:
        return table.chosen("--audio_column", choice)
    top = {index: table.column(index)[:HEADER_LINES] for index in table.filled()}
    named = table.named(AUDIO.split())
    if named in top and any(map(_has_ending, top[named])):
        return named
    # A transcript may be a file's name as well: "yes" in yes.wav.
    index = max(
        top,
        key=lambda index: (
            sum(map(_has_ending, top[index])),
            index == named,
            _names_recordings(top[index], table.path, find),
        ),
    )
    if index != named and len(top) > 1 and not _names_recordings(top[index], table.path, find):
        raise UserError(
            f"{table.path} has no column of recordings that exist. Name it with --audio_column. "
            f"{table.listing()}"
        )
    first, *others = top[index]
    is_heading = first and not _names_recordings([first], table.path, find)
    if not table.header and is_heading and others and all(map(_has_ending, others)):
        table.take_header()
    return index


def _text_column(table: Table, choice: str | None, audio: int, longest: bool) -> int:
    if (named := table.given("--text_column", choice, TEXT)) is not None:
        return named
    taken = {audio, table.named(SPEAKER.split()), table.named(parts.COLUMN_NAMES.split())}
    others = [index for index in table.filled() if index not in taken]
    if longest and others:  # of LJSpeech's two, the one that spells its numbers out
        return max(others[::-1], key=lambda index: sum(map(len, table.column(index))))
    if not others:
        raise UserError(f"{table.path} has no transcripts, so it can serve --predict only.")
    if others[1:] or (table.header and others[0] not in table.worded()):
        raise UserError(
            f"Name the transcripts' column in {table.path} with --text_column. {table.listing()}"
        )
    return others[0]


def _only(found: Sequence[Path], cell: str, where: str) -> Path:
    if not found:
        raise UserError(
            f"{where}: found no recording {cell[:200]!r}. Paths start at the manifest's folder."
        )
    if found[1:]:
        raise UserError(f"{where}: {cell} may be {found[0]} or {found[1]}. Give its path.")
    return Path(os.path.abspath(found[0]))  # noqa: PTH100 (a link keeps its own name)
