import functools
from pathlib import Path

import av
import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from PIL import Image

from seqnets.data import moving_digits, video, video_files
from seqnets.data.video import VideoEncoder
from seqnets.messages import UserError

ENCODER = VideoEncoder(["a", "b"], 4, 16, 16, 3)
CODECS = {".avi": "mpeg4", ".webm": "libvpx"}


def write(path, frames, fps=8, codec=None, turn=None, skip=0, **options):
    """`skip` leaves out the first packets, as cutting a film without encoding it again does."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".gif":
        first, *others = map(Image.fromarray, frames[..., 0])
        first.save(path, save_all=True, append_images=others, **{"duration": 1000 / fps} | options)
        return path
    with av.open(path, "w", container_options=options) as container:
        stream = container.add_stream(codec or CODECS.get(path.suffix, "libx264"), fps)
        context = stream.codec_context
        context.height, context.width = frames.shape[1:3]
        context.pix_fmt, context.gop_size, context.thread_count = "yuv420p", 8, 1
        if turn:
            stream.set_display_rotation(*turn)
        pictures = [av.VideoFrame.from_ndarray(np.ascontiguousarray(x), "rgb24") for x in frames]
        container.mux([x for picture in [*pictures, None] for x in stream.encode(picture)][skip:])
    return path


def ramp(n, start=0, step=10):
    """Frames whose brightness tells their number."""
    return np.tile(
        (start + step * np.arange(n, dtype=np.uint8))[:, None, None, None], (1, 16, 32, 3)
    )


def noise(n):
    return np.random.RandomState(0).randint(0, 256, (n, 16, 16, 1), np.uint8).repeat(3, 3)


def numbers(given):
    return np.rint(ENCODER.encode([given])["inputs"][0].mean((1, 2, 3)) / 10).tolist()


def load(source, **flags):
    return video.load(source, 0.2, "utf-8", **flags)


@pytest.mark.parametrize("suffix", ["mp4", "MOV", "avi", "gif", "mkv", "webm"])
def test_frames_are_spread_in_order(suffix):
    assert numbers(write(f"片 a:%d.{suffix}", ramp(24), fps=30)) == [3, 9, 15, 21]
    assert numbers(write(f"short.{suffix}", ramp(2))) == [0, 0, 1, 1]
    assert numbers(write(f"still.{suffix}", ramp(1, 50))) == [5] * 4


def test_frames_are_spread_by_time():
    assert numbers(write("a.gif", ramp(3), duration=[100, 100, 2000])) == [2] * 4
    assert numbers(write("b.gif", ramp(3), duration=[1000, 2000, 1000])) == [0, 1, 1, 2]


def test_h264_in_avi_and_a_clip_that_starts_between_key_frames():
    assert numbers(write("a.avi", ramp(24), codec="libx264")) == [3, 9, 15, 21]
    path = write("b.mkv", ramp(24), skip=1)
    with av.open(path) as container:
        shown = [round(x.to_ndarray(format="rgb24").mean() / 10) for x in container.decode(video=0)]
    assert len(shown) < 23
    assert numbers(path) == [shown[len(shown) * eighth // 8] for eighth in (1, 3, 5, 7)]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_clips_stand_as_a_player_shows_them(quarters, mirrored):
    frames = np.zeros((2, 32, 32, 3), np.uint8)
    frames[:, :8, :16, 0] = 255
    expected = np.rot90(frames, quarters, (1, 2))[:, :, :: -1 if mirrored else 1]
    path = write("a.mp4", frames, turn=(90 * quarters, mirrored))
    assert np.abs(video_files.read(path, 2, 32, 32, 3) - expected.astype(int)).mean() < 3


@pytest.mark.parametrize("kept", [0, 0.3, 0.6, 0.9])
@pytest.mark.parametrize("suffix", ["mp4", "mov", "avi", "gif", "mkv", "webm"])
def test_cut_off_files_are_named(suffix, kept):
    options = {"movflags": "faststart"} if suffix == "mov" else {}
    path = write(f"cut.{suffix}", noise(60), **options)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(UserError, match=f"cut.{suffix} is damaged"):
        ENCODER.encode([path])


def test_sound_alone_and_overlong_clips_are_refused():
    with av.open("song.mp4", "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 2048), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux([*stream.encode(silence), *stream.encode()])
    with pytest.raises(UserError, match=r"song\.mp4 has no video stream"):
        ENCODER.encode(["song.mp4"])
    with pytest.raises(UserError, match=r"long\.gif is past the limit of 10 minutes"):
        ENCODER.encode([write("long.gif", ramp(4), duration=300_000)])


def test_a_playlist_cannot_open_other_files():
    write("other.mp4", ramp(4))
    Path("list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with av.open("list.mp4") as unguarded:
        assert len(list(unguarded.decode(video=0))) == 4
    with pytest.raises(UserError, match=r"list\.mp4 is damaged, cut short, or not MP4"):
        ENCODER.encode(["list.mp4"])


@functools.cache
def good_bytes(suffix):
    return write(f"good.{suffix}", noise(3)).read_bytes()


@hypothesis.settings(max_examples=60)
@hypothesis.given(
    st.sampled_from(["mp4", "avi", "gif", "webm"]), st.integers(0, 9999), st.binary(max_size=30)
)
def test_any_bytes_give_a_clip_or_an_error(suffix, place, junk):
    good = good_bytes(suffix)
    place %= len(good)
    Path("any.mp4").write_bytes(good[:place] + junk + good[place + len(junk) :])
    try:
        assert ENCODER.encode(["any.mp4"])["inputs"].shape == (1, 4, 16, 16, 3)
    except UserError as error:
        assert "any.mp4" in str(error)


def test_arrays_are_treated_as_files_are():
    clip = noise(7)
    forms = [write("a.gif", clip), clip, clip[..., 0], clip[..., :1] / 255, clip.tolist()]
    first, *others = VideoEncoder([], 5, 8, 12, 1).encode(forms)["inputs"]
    assert first.shape == (5, 8, 12, 1)
    assert all(np.array_equal(first, other) for other in others)
    for bad in (clip[0, 0], clip[:0], clip - 1.5, clip * np.nan, clip.transpose(0, 3, 1, 2), None):
        with pytest.raises(UserError, match="A clip"):
            ENCODER.encode([bad])


def test_class_folders_train_score_and_predict_alike():
    for n in range(10):
        path = write(f"set/{'跑步' if n % 2 else 'Walk'}/{n}.avi", ramp(4, 20 * n))
        path.with_name(f"copy {n}.AVI").write_bytes(path.read_bytes())
    Path("set/Walk/._0.avi").write_text("system")
    Path("set/Walk/notes.txt").write_text("notes")
    data = load("set", frames=2, size=8)
    assert data.encoder == VideoEncoder(["Walk", "跑步"], 2, 8, 8, 3)
    assert "2 frames of 8×8" in data.encoder.describe(data.train)
    seen = []
    for part in data.parts.values():
        found = part["inputs"][:, 0].mean((1, 2, 3)) // 20
        assert (found % 2 == part["labels"]).all()
        seen += set(found)
    assert sorted(seen) == list(range(10))
    trained = {clip.tobytes() for part in data.parts.values() for clip in part["inputs"]}
    names, examples = data.encoder.read_inputs(Path("set"), "utf-8")
    assert (len(names), {clip.tobytes() for clip in examples["inputs"]}) == (20, trained)
    assert data.encoder.read_labelled(Path("set"), "")["labels"].tolist() == [0] * 10 + [1] * 10
    Path("set/list.txt").write_bytes("\ufeff跑步/1.avi\r\n\r\n'Walk/0.avi'".encode())
    listed = data.encoder.read_inputs(Path("set/list.txt"), "utf-8")[1]
    np.testing.assert_array_equal(listed["inputs"], examples["inputs"][[10, 0]])
    Path("list.txt").write_text("set/Walk/0.avi\ngone.mp4")
    with pytest.raises(UserError, match=r"line 2: gone\.mp4"):
        data.encoder.read_inputs(Path("list.txt"), "utf-8")


def test_given_parts_match_labels_by_name():
    for n, folder in enumerate(["train/a", "train/bow", "val/a", "test/Bow"]):
        write(f"set/{folder}/0.gif", ramp(2, 20 * n))
    data = load("set")
    assert [part["labels"].tolist() for part in data.parts.values()] == [[0, 1], [0], [1]]
    assert data.test["inputs"].shape == (1, 16, 48, 48, 3)
    write("set/test/c/0.gif", ramp(2))
    with pytest.raises(UserError, match="label 'c'"):
        load("set")


@pytest.fixture(scope="module")
def moving():
    return load("sample")


def test_sample_is_fixed(moving):
    assert [len(part["labels"]) for part in moving.parts.values()] == [600, 100, 200]
    assert moving.sha256() == load("sample", frames=8, size=32).sha256()
    assert moving.train["inputs"].shape[1:] == moving.encoder.blank()["inputs"].shape[1:]
    with pytest.raises(UserError, match="8 frames of 32×32"):
        load("moving_digits", frames=16)


def test_parts_share_no_digit(monkeypatch):
    monkeypatch.setattr(moving_digits, "draw", lambda sprites, *_: sprites)
    parts = load("moving_digits").parts.values()
    assert [len(part["labels"]) for part in parts] == [8000, 500, 2000]
    assert len({x.tobytes() for part in parts for x in part["inputs"]}) == 3500 + 500 + 1000


def test_every_class_shows_the_same_frames():
    sprites = np.random.RandomState(0).randint(1, 256, (50, 14, 14), np.uint8)
    sets = []
    for label in range(4):
        clips = moving_digits.draw(sprites, np.full(50, label), np.random.RandomState(1))
        assert ((clips > 0).sum((2, 3, 4)) == 14 * 14).all()
        sets.append([{frame.tobytes() for frame in clip} for clip in clips])
    assert sets[0] == sets[1] == sets[2] == sets[3]
    assert {len(frames) for frames in sets[0]} == {8}


def test_each_label_has_steps_of_its_own(moving):
    ink = moving.test["inputs"][..., 0].astype(float)
    centres = (ink * (np.arange(32) + 1j * np.arange(32)[:, None])).sum((2, 3)) / ink.sum((2, 3))
    offsets = centres - centres.mean(1, keepdims=True)
    assert 5 < np.abs(offsets).min() < np.abs(offsets).max() < 9
    # Rows count downwards, so a rising angle is clockwise.
    turns = np.rint(np.angle(offsets[:, 1:] / offsets[:, :-1]) * 4 / np.pi).astype(int) % 8
    found = {name: set() for name in moving.encoder.labels}
    for label, row in zip(moving.test["labels"], turns, strict=True):
        found[moving.encoder.labels[label]].add("".join(map(str, row)))
    assert found == {
        "clockwise": {"1111111"},
        "anticlockwise": {"7777777"},
        "swing": {"1634527", "7254361"},
        "star": {"3333333", "5555555"},
    }
