"""Sets of tensorflow-datasets as images, labelled texts or running text, by `tfds:NAME`.

TFDS finds the files and describes them. The records are parsed here, as its own decoding is slow.
"""

import dataclasses
import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from seqnets.data import files, image_files, pictures, tfds_preparation
from seqnets.data.image_files import Part
from seqnets.messages import UserError, notify, require

PREFIX = "tfds:"
# TFDS also takes community sets, as in huggingface:NAME, which it looks up on the network.
NAME = re.compile(r"[a-zA-Z]\w*(/[\w+.-]+)?(:(\d+|\*)(\.(\d+|\*)){2})?", re.ASCII)
RECORDS_AT_ONCE = 256


@dataclasses.dataclass(frozen=True)
class Split:
    name: str
    paths: list[Path]
    length: int

    def values(self, feature: str) -> Iterator[Any]:
        """One feature of each record, as stored: bytes or a number."""
        from tensorflow_datasets.proto.tf_example_pb2 import Example

        read = _array_records if ".array_record" in self.paths[0].name else _tf_records
        found = 0
        for path in self.paths:
            for record in read(path):
                stored = Example.FromString(record).features.feature[feature]
                found += 1
                yield (stored.bytes_list.value or stored.int64_list.value)[0]
        if found != self.length:
            raise UserError(f"{self.name} has {found:,} of its {self.length:,} records. {_REDO}")


@dataclasses.dataclass(frozen=True)
class _Pictures:
    split: Split
    feature: str

    def __len__(self) -> int:
        return self.split.length

    def __iter__(self) -> Iterator[pictures.Encoded]:
        for number, content in enumerate(self.split.values(self.feature), 1):
            yield pictures.Encoded(f"{self.split.name}:{number}", content)


def is_named(source: str) -> bool:
    return source.lower().startswith(PREFIX)
