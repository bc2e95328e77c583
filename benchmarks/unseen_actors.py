"""Cross-validates `video` on people it has not seen: each is tested once, and the next validates.

python -m benchmarks.unseen_actors FOLDER   # which holds CLASS/ACTOR.mp4
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from experiments import video

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    clips = sorted(parser.parse_args().folder.glob("*/*.*"))
    actors, right = sorted({clip.stem for clip in clips}), {}
    for tested, validating in zip(actors, actors[1:] + actors[:1], strict=True):
        with tempfile.TemporaryDirectory() as scratch:
            for clip in clips:
                part = {tested: "test", validating: "valid"}.get(clip.stem, "train")
                (folder := Path(scratch, "data", part, clip.parent.name)).mkdir(
                    parents=True, exist_ok=True
                )
                shutil.copy(clip, folder)
            run = video.run(video.Config(data=f"{scratch}/data", workdir=f"{scratch}/run"))
            right[tested] = round(run.result["test"]["accuracy"] * run.result["test"]["examples"])
    print(f"{sum(right.values())} of {len(clips)} clips are right: {right}")
