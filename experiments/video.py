"""Classifies clips: a convolutional network on each frame, and a recurrent one over time.

python -m experiments.video                    # digits whose class is the order of their frames
python -m experiments.video --over_time=mean   # averaging the frames stays at chance
python -m experiments.video --data=clips       # MP4, AVI or GIF files in a folder for each class
python -m experiments.video --workdir=RUN --predict=clip.mp4
"""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, cast

from experiments._recurrent import TunedConfig
from seqnets import ops
from seqnets.data import moving_digits, video
from seqnets.data.dataset import Dataset, Examples
from seqnets.data.video import VideoEncoder
from seqnets.models.video import VideoClassifier
from seqnets.report import video as figures
from seqnets.report.labels import confusion
from seqnets.report.sections import Section
from seqnets.tasks.classification import Classification
from seqnets.training import Experiment, Run, setting
from seqnets.training.continuation import inherited_encoder


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(TunedConfig):
    most_epochs: ClassVar[int] = 80
    hidden: int = 64
    batch_size: int = 8
    budget: int = 24_000
    learning_rate: float = 0.003
    dropout: float = 0.2

    over_time: Literal["rnn", "mean"] = setting("rnn", "How frames are joined.", scope="model")
    bidirectional: bool = setting(False, "Read the frames backwards too.", scope="model")
    channels: tuple[int, ...] = setting(
        (8, 16, 32), "Feature maps in each stage; a stage ends in pooling.", scope="model", least=1
    )
    frames: int | None = setting(None, "Taken evenly from each clip. Default: 16.", scope="model")
    size: int | None = setting(None, "The side of a frame. Default: 48.", scope="model")
    shift: float = setting(0.1, "Move training clips by up to this share.", least=0, below=0.5)
    flip: bool = setting(False, "Mirror half the training clips; wrong if direction matters.")

    @classmethod
    def implied(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        if (source := given.get("data") or "moving_digits") not in moving_digits.SIZES:
            return {}
        return dict(batch_size=32, shift=0.0, budget=9000 if source == "sample" else 24_000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.over_time == "mean":
            self.refuse("for --over_time=rnn", "cell", "layers", "bidirectional")


def load_data(source: str, config: Config) -> Dataset:
    before = inherited_encoder(config)
    frames, size = config.frames or before.get("frames"), config.size or before.get("height")
    shape = dict(frames=frames, size=size, channels=before.get("channels", 3))
    return video.load(source, config.valid_fraction, config.encoding, **shape)


def build(config: Config, encoder: VideoEncoder) -> Classification:
    stack = config.stack(config.bidirectional) if config.over_time == "rnn" else None
    model = VideoClassifier(
        len(encoder.labels), stack, config.channels, config.hidden, config.dropout
    )
    augment = functools.partial(ops.jitter, shift=config.shift, flip=config.flip)
    return Classification(
        model, encoder.labels, 1 / 255, augment if config.shift or config.flip else None
    )


def illustrate(run: Run[Config], examples: Examples, outputs: Examples) -> list[Section]:
    labels, names = examples["labels"], cast(VideoEncoder, run.encoder).labels
    return [
        *figures.clips(examples["inputs"], labels, outputs["probabilities"], names),
        confusion(labels, outputs["probabilities"].argmax(1), names),
    ]


EXPERIMENT = Experiment(
    name="video",
    config=Config,
    default_data="moving_digits",
    load_data=load_data,
    encoder=VideoEncoder,
    build=build,
    illustrate=illustrate,
)
run, load = EXPERIMENT.run, EXPERIMENT.load

if __name__ == "__main__":
    from seqnets.cli import main

    main(EXPERIMENT, __doc__)
