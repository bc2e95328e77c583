import collections
import contextlib
import dataclasses
import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from seqnets.data import clips, sound, speech, speech_files, spool
from seqnets.data.packing import PackedBatches
from seqnets.messages import UserError
from tests.recordings import PLAIN, chord, frames, saved

SAID = [("a", "yes please"), ("b", "no"), ("c", "打开空调")]


def read(path, audio_column=None, text_column=None):
    found = speech_files.read_parts(Path(path).absolute(), "utf-8", audio_column, text_column)
    return {part: [(e.path.stem, e.text) for e in entries] for part, entries in found.items()}


def spoken_words(speakers=("ann", "bob", "cy"), words=("no", "yes"), takes=5):
    rows = [
        f"{saved(f'set/{word}{speaker}{take}.wav').name},{word},{speaker}"
        for speaker, word, take in itertools.product(speakers, words, range(takes))
    ]
    return str(saved("set/all.csv", "\n".join(["path,text,speaker", *rows])))


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [
        ("a.csv", "", "clips/{0}.wav,{1}"),
        ("a.csv", "\ufeffMy recordings\r\n\r\nTranscript;ID;File Name\r\n", "{1};7;{0}.WAV\r\n;;"),
        ("a.csv", "文件名,说话人,文本\n", "clips\\{0}.wav,张三,{1}。"),
        ("a.csv", "take,heard\n", "/home/else/set/clips/{0}.wav,{1}"),
        ("a.tsv", "client_id\tpath\tsentence_id\tsentence\n", 'x\t{0}.wav\t9\t"{1}'),
        ("a.json", "", '{{"audio_filepath": "clips/{0}.wav", "offset": 0.0, "text": "{1}"}}'),
        ("metadata.csv", "", '{0}|"1|"{1},'),
        ("a.txt", "", "clips/{0}.wav|12|{1}"),
        ("a.txt", "id|text\n", "{0}|{1}"),
        ("a.txt", "", "{0}.wav\t{1}"),
        ("a.txt", "", "{0}.wav, {1}"),
        ("a.trans.txt", "", "{0} {1}, "),
        ("text", "", "{0}  {1}"),
    ],
)
def test_manifests_as_people_write_them(name, head, row):
    paths = [saved(f"set/clips/{stem}.wav") for stem, _ in SAID]
    saved("set/README.txt", "a is the first")
    saved("set/utt2spk", "a ann")
    saved("set/clips/._a.wav", b"")
    path = saved(f"set/{name}", head + "\n".join(row.format(*said) for said in SAID))
    assert read(path) == read("set") == {"train": SAID}
    assert speech_files.read_inputs(path, "utf-8", None, None) == paths


def test_excel_and_columns_chosen_by_flags():
    book = openpyxl.Workbook()
    for row in [
        ("old", "new", "gloss", "said"),
        *((saved("z.wav").name, saved(f"{s}.wav").name, "x", t) for s, t in SAID),
    ]:
        book.active.append(row)
    book.save("a.xlsx")
    assert read("a.xlsx", "New", "said") == {"train": SAID}
    with pytest.raises(UserError, match=r"--text_column.*4 'said'"):
        read("a.xlsx", "new")


@pytest.mark.parametrize(
    "texts",
    [
        {"train.csv": "a.wav,no\nb.wav,no", "test.tsv": "c.wav\tyes", "other.csv": "c.wav,x"},
        {"all.csv": "path,text,split\na.wav,no,Train\nb.wav,no,train\nc.wav,yes,test"},
        {"transcript/all.txt": "a no\nb no\nc yes"},
        {"wav/train/s1/a.txt": "No.", "wav/train/s2/b.lab": "no\n", "wav/test/s3/c.txt": "yes"},
    ],
)
def test_given_parts_are_kept(texts):
    for name in "train/s1/a", "train/s2/b", "test/s3/c":
        saved(f"set/wav/{name}.wav")
    for name, text in texts.items():
        saved(f"set/{name}", text)
    assert read("set") == {"train": [("a", "no"), ("b", "no")], "test": [("c", "yes")]}


def test_a_list_of_something_else_is_not_taken_for_transcripts():
    for name, content in {"a.wav": None, "said.txt": "a 你好", "pinyin.txt": "a ni hao"}.items():
        saved(f"set/{name}", content)
    with pytest.raises(UserError, match="two transcripts: 'ni hao' and '你好'"):
        read("set")


def test_a_folder_for_each_word():
    for name in "train/Yes/a", "train/打开/b", "test/打开/c", "__MACOSX/train/Yes/d":
        saved(f"set/{name}.wav")
    saved("set/list.txt", "train/Yes/a.wav")
    assert read("set") == {"train": [("a", "yes"), ("b", "打开")], "test": [("c", "打开")]}
    assert PLAIN.read_labelled(Path("set/test"), "utf-8")["text"].tolist() == ["打开"]
    with pytest.raises(UserError, match="Leave out --text_column"):
        read("set", text_column="text")


def test_inputs_are_a_file_a_folder_or_a_list():
    paths = [saved("new/take 2.wav"), saved("new/take 10.wav")]
    listed = saved("list.txt", f'new/take 2.wav\n\n"{paths[1]}"\n')
    for source, expected in (paths[0], paths[:1]), (paths[0].parent, paths), (listed, paths):
        names, examples = PLAIN.read_inputs(source, "utf-8")
        assert names == [*map(str, expected)]
        assert np.array_equal(examples["frames"].flat(), frames(*expected))
        assert examples["targets"].lengths.tolist() == [0] * len(expected)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("path,text\nann/1.wav,no\ngone.wav,no", "line 3: found no recording 'gone.wav'"),
        ("path,text\ncy/2.wav,no", "line 2: found no recording"),
        ("path,text\n1.wav,no", r"line 2: 1\.wav may be .*ann.* or .*bob"),
        ("path,text\nann/1.wav,no\nbob/1.wav,?!", "line 3: the transcript is missing"),
        ("path,text,offset\nann/1.wav,no,2.5", "line 2 starts within a recording"),
        ("path,text,split\nann/1.wav,no,train\nbob/1.wav,no,x", "'x', which is not train"),
        ("path,speaker\nann/1.wav,ann", "no transcripts"),
        ("ann/1.wav,ann,no", "--text_column"),
        ("path,text\nann/1.wav,no", "Too few examples"),
        ("path,text\nphone.m4a,no", r"phone\.m4a: \.m4a files cannot be read.*ffmpeg"),
        ("path,text\ncut.wav,no", r"cut\.wav is damaged"),
        ("path,text\nempty.wav,no", r"empty\.wav holds no sound"),
        ("path,text\nlong.wav,no", r"long\.wav lasts 61\.0 seconds, past the limit of 60"),
    ],
)
def test_mistakes_are_named(rows, message):
    for name in "ann/1.wav", "bob/1.wav", "bob/2.wav":
        saved(name)
    saved("phone.m4a", b"\0\0\0\x1cftypM4A " + bytes(99))
    saved("cut.wav", sound.wav_bytes(np.ones(9), 8000)[:30])
    saved("empty.wav", np.zeros(0))
    saved("long.wav", np.zeros(61_000), 1000)
    with pytest.raises(UserError, match=message):
        speech.load(str(saved("a.csv", rows)), 0.1, "utf-8")


def test_training_and_prediction_hear_alike_wherever_the_files_lie(monkeypatch):
    data = speech.load(spoken_words(), 0.2, "utf-8")
    shutil.move("set", "moved")
    monkeypatch.setattr(spool, "MAX_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(spool.platformdirs, "user_cache_dir", lambda *_, **__: ".")
    again = speech.load("moved", 0.2, "utf-8")
    assert isinstance(again.train["frames"].values, np.memmap)
    assert again.sha256() == data.sha256()
    encoder = speech.SpeechEncoder(**json.loads(json.dumps(dataclasses.asdict(data.encoder))))
    heard = [row.tobytes() for row in encoder.read_inputs(Path("moved"), "utf-8")[1]["frames"]]
    singles = [row.tobytes() for x in data.parts.values() for row in x["frames"][~x["joined"]]]
    assert sorted(singles) == sorted(heard)
    bands = data.train["frames"].values.reshape(-1, 40).astype(float)
    np.testing.assert_allclose([bands.mean(0), bands.std(0) - 1], 0, atol=0.01)


def test_copies_of_a_recording_stay_on_one_side():
    for word, take, copy in itertools.product(["no", "yes"], range(5), "ab"):
        saved(f"set/{word}/{take}{copy}.wav", chord(pitch=200 + 10 * take + len(word)))
    data = speech.load("set", 0.2, "utf-8", strings=False)
    assert sum(len({row.tobytes() for row in x["frames"]}) for x in data.parts.values()) == 10


def test_a_test_speaker_is_heard_nowhere_else():
    manifest = spoken_words()
    data = speech.load(manifest, 0.2, "utf-8", test_speaker="Bob", strings=False)
    bob = data.encoder.encode(sorted(Path("set").glob("*bob*")))["frames"]
    assert {row.tobytes() for row in data.test["frames"]} == {row.tobytes() for row in bob}
    assert [len(x["text"]) for x in data.parts.values()] == [16, 4, 10]
    with pytest.raises(UserError, match="none of the speakers: ann, bob, cy"):
        speech.load(manifest, 0.2, "utf-8", test_speaker="dee")


@pytest.mark.parametrize("for_training", [True, False])
def test_strings_join_one_speakers_clips_with_short_gaps(for_training):
    # Clip n is a square wave of height n, so a string's samples show what went into it.
    own = [
        clips.Clip(sound.from_array(np.tile([n, -n], 5), 8000, "", 1), str(n), "ab"[n % 2])
        for n in range(1, 101)
    ]
    made, uses = clips.strings(own, 8000, for_training), collections.Counter()
    for string in made:
        samples, said = string.recording.read(), [*map(int, string.text.split())]
        assert samples[samples > 0].tolist() == np.repeat(said, 5).tolist()
        assert np.diff(np.flatnonzero(samples)).max() <= 1201
        assert len({n % 2 for n in said}) == 1
        uses.update(said)
    assert {len(string.text.split()) for string in made} == set(range(2, 8))
    assert (max(uses.values()) == 1 and len(uses) >= 98) if for_training else len(made) == 50


def test_strings_tokens_and_scaling_take_nothing_from_another_part():
    for word, take in itertools.product(["no", "打开"], range(3)):
        saved(f"set/train/{word}/{take}.wav")
    alone = speech.load("set", 0, "utf-8").encoder
    assert (alone.unit, alone.tokens, alone.rate) == ("char", [*" no开打"], 8000)
    encoders = []
    for pitch in 100, 300:
        for take in range(4):
            saved(f"set/test/yes/{take}.wav", chord(16000, pitch=pitch + take), 16000)
        data = speech.load("set", 0, "utf-8")
        encoders.append(data.encoder)
    assert encoders[0] == encoders[1]
    assert (data.encoder.unit, data.encoder.tokens) == ("word", ["no", "开", "打"])
    assert data.test["joined"].tolist() == [False] * 4 + [True] * 2
    assert {word for text in data.test["text"] for word in text.split()} == {"yes"}
    assert data.train["joined"].any()


def test_sentences_are_learned_by_character_and_not_joined():
    rows = [f"{saved(f'{n}.wav', chord(44100, pitch=900 + n), 44100)},go {n}" for n in range(6)]
    data = speech.load(str(saved("a.csv", "\n".join(rows))), 0.2, "utf-8")
    assert (data.encoder.unit, data.encoder.rate) == ("char", 16000)
    assert not data.train["joined"].any()


def test_the_sample_can_be_learned_and_packed():
    data = speech.load("sample", 0.1, "utf-8")
    train, test = (
        (
            np.array([row[[1, -4]].ravel() for row in x["frames"][~x["joined"]]], float),
            x["text"][~x["joined"]],
        )
        for x in (data.train, data.test)
    )
    nearest = np.linalg.norm(test[0][:, None] - train[0], axis=-1).argmin(1)
    assert (train[1][nearest] == test[1]).mean() > 0.9
    assert "5 words: 'ah', 'ee'" in data.encoder.describe(data.train)
    batches = PackedBatches({name: data.train[name] for name in ("frames", "targets")}, 8, seed=0)
    kinds = [
        {name: (x.dtype, x.shape[2:]) for name, x in batch.items()}
        for batch in (batches.blank(batches.shape(0)), data.encoder.blank())
    ]
    assert kinds[0] == kinds[1]


def test_fsdd_has_its_published_split(real_data):
    found = speech_files.spoken_digits(speech.catalogue.fetch("fsdd"))
    assert {entry.path.stem[-2:] for entry in found["test"]} == {"_0", "_1", "_2", "_3", "_4"}
    assert [len(found["train"]), len(found["test"])] == [2700, 300]
    seven = next(entry for entry in found["train"] if entry.path.name == "7_theo_31.wav")
    assert (seven.text, seven.speaker) == ("seven", "theo")


def test_valid_is_even_over_speakers_and_digits():
    for digit, speaker, index in itertools.product("07", ["ann", "bob"], range(4, 10)):
        saved(f"set/recordings/{digit}_{speaker}_{index}.wav")
    found = clips.split(speech._read("set", "utf-8", None, None)[1], 0.2, None)
    for part in "valid", "test":
        pairs = sorted((clip.speaker, clip.text) for clip in found[part])
        assert pairs == [*itertools.product(["ann", "bob"], ["seven", "zero"])]


WAV = sound.wav_bytes(np.sin(np.arange(200)), 8000)
PIECES = ["a.wav", "a", "path", "text", "split", "yes", "好", "..", "~", *',;|\t\n\n "/\\{}[]:\0']


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["x.csv", "x.txt", "x.jsonl", "x.wav", "x.raw"]),
    st.binary()
    | st.lists(st.sampled_from(PIECES), max_size=20).map("".join)
    | st.builds(
        lambda at, new: WAV[:at] + new + WAV[at + len(new) :],
        st.integers(0, 44),
        st.binary(max_size=4),
    ),
)
def test_any_bytes_give_data_or_a_message(name, content):
    saved("a.wav", WAV)
    path = saved(name, content)
    with contextlib.suppress(UserError):
        assert np.isfinite(PLAIN.read_inputs(path, "utf-8")[1]["frames"].flat()).all()
    with contextlib.suppress(UserError):
        assert all(PLAIN.read_labelled(path, "utf-8")["text"])
    with contextlib.suppress(UserError):
        assert read(".")["train"]
    path.unlink()
