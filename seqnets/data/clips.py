"""Recordings with what is said in them: their parts, and single words joined into strings."""

import collections
import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from seqnets.data import files, parts, transcripts
from seqnets.data.labels import label_key
from seqnets.data.listing import listed
from seqnets.data.sound import Recording
from seqnets.data.splits import SPLIT_SEED
from seqnets.messages import UserError, notify

SHORTEST_STRING, LONGEST_STRING = 2, 7
LONGEST_GAP_SECONDS = 0.15
LONGEST_CHINESE_WORD = 4
CLIPS_A_STRATUM = 4  # on average, for a share of each to be held out


class Clip(NamedTuple):
    recording: Recording
    text: str = ""  # normalised
    speaker: str = ""
    joined: bool = False


Parts = dict[str, list[Clip]]


def split(found: Parts, valid_fraction: float, test_speaker: str | None) -> Parts:
    """Holds out the missing parts, evenly over speakers and transcripts where those repeat."""
    if test_speaker is not None:
        found = _without(found, test_speaker)
    return parts.split(found, valid_fraction, _digest, _stratum(found["train"]))


def are_single_words(clips: Sequence[Clip]) -> bool:
    return all(
        " " not in text and len(transcripts.words(text)) <= LONGEST_CHINESE_WORD
        for text in {clip.text for clip in clips}
    )


def strings(clips: Sequence[Clip], rate: int, for_training: bool) -> list[Clip]:
    """Strings of one speaker's clips: for training each clip once, else one for two clips."""
    random = np.random.RandomState(SPLIT_SEED)
    by_speaker = collections.defaultdict(list)
    for clip in clips:
        by_speaker[label_key(clip.speaker)].append(clip)
    made = []
    for own in by_speaker.values():
        for rows in (_dealt if for_training else _drawn)(len(own), random):
            gaps = random.uniform(0, LONGEST_GAP_SECONDS, len(rows) - 1)
            made.append(_joined([own[row] for row in rows], (gaps * rate).astype(int), rate))
    return [made[row] for row in random.permutation(len(made))]


def _dealt(count: int, random: np.random.RandomState) -> Iterator[np.ndarray]:
    left = random.permutation(count)
    while len(left) >= SHORTEST_STRING:
        rows, left = np.split(left, [random.randint(SHORTEST_STRING, LONGEST_STRING + 1)])
        yield rows


def _drawn(count: int, random: np.random.RandomState) -> list[np.ndarray]:
    drawn: list[np.ndarray] = []
    while len(drawn) < count // 2:
        drawn += _dealt(count, random)
    return drawn[: count // 2]


def _joined(clips: Sequence[Clip], gaps: np.ndarray, rate: int) -> Clip:
    def read() -> np.ndarray:
        pieces = [clips[0].recording.at(rate)]
        for gap, clip in zip(gaps, clips[1:], strict=True):
            pieces += [np.zeros(gap, np.float32), clip.recording.at(rate)]
        return np.concatenate(pieces)

    name = " + ".join(clip.recording.name for clip in clips)
    seconds = sum(clip.recording.seconds for clip in clips) + gaps.sum() / rate
    text = transcripts.normalised(" ".join(clip.text for clip in clips))
    return Clip(Recording(name, seconds, rate, read), text, clips[0].speaker, joined=True)


def _without(found: Parts, speaker: str) -> Parts:
    """The speaker's clips become the test part."""
    known = {clip.speaker for clips in found.values() for clip in clips} - {""}
    names = {name for name in known if label_key(name) == label_key(speaker)}
    if not known:
        raise UserError("--test_speaker needs a manifest with a column named speaker.")
    if not names:
        shown = listed(files.in_natural_order(known))
        raise UserError(f"--test_speaker={speaker} is none of the speakers: {shown}.")
    others = {part: [c for c in clips if c.speaker not in names] for part, clips in found.items()}
    if not others["train"]:
        raise UserError(f"--test_speaker={speaker} leaves nobody to train on.")
    if unused := others.get("test"):
        notify(f"Left out the other speakers' {len(unused):,} test recordings.")
    others["test"] = [clip for clips in found.values() for clip in clips if clip.speaker in names]
    return {part: clips for part, clips in others.items() if clips}


def _digest(clip: Clip) -> str:
    return hashlib.sha256(clip.recording.read().tobytes()).hexdigest()


def _stratum(clips: Sequence[Clip]) -> Callable[[Clip], str] | None:
    choices: list[Callable[[Clip], str]] = [
        lambda clip: f"{label_key(clip.speaker)}\n{clip.text}",
        lambda clip: clip.text,
        lambda clip: label_key(clip.speaker),
    ]
    most = len(clips) / CLIPS_A_STRATUM
    return next((choice for choice in choices if len(set(map(choice, clips))) <= most), None)
