"""The tutorial recipe in PyTorch, with the same log lines and final scores but no report.

    python -m benchmarks.torch_mnist plain|tuned MNIST_FOLDER

"plain" is the recipe as tutorials write it, less torchvision's per-image decoding, which would
slow it further. "tuned" adds everything that was found to help: channels-last memory, fused Adam,
pooling before ReLU, slicing instead of a DataLoader, and evaluation in cache-sized pieces.
"""

import gzip
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

BATCH_SIZE = 50


def build(tuned: bool) -> tuple[nn.Module, Callable[[Tensor, Tensor], Tensor]]:
    """The model and its training step."""

    def stage(inputs: int, outputs: int) -> list[nn.Module]:
        after = [nn.MaxPool2d(2), nn.ReLU(inplace=True)] if tuned else [nn.ReLU(), nn.MaxPool2d(2)]
        return [nn.Conv2d(inputs, outputs, 5, padding=2), *after]

    model = nn.Sequential(*stage(1, 16), *stage(16, 32), nn.Flatten(), nn.Linear(1568, 10))
    if tuned:
        model = model.to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=tuned)

    def step(images: Tensor, labels: Tensor) -> Tensor:
        loss = nn.functional.cross_entropy(model(images / 255), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.detach()

    return model, step


def read(folder: Path, part: str) -> tuple[Tensor, Tensor]:
    def values(name: str, header: int) -> Tensor:
        content = gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        return torch.from_numpy(np.frombuffer(content, np.uint8, offset=header).copy())

    return values("images-idx3", 16).view(-1, 1, 28, 28), values("labels-idx1", 8).long()


def main(tuned: bool, folder: Path) -> None:
    torch.manual_seed(0)
    (images, labels), (test_images, test_labels) = read(folder, "train"), read(folder, "t10k")
    model, step = build(tuned)

    @torch.inference_mode()
    def predict(count: int) -> Tensor:
        pieces = test_images[:count].split(100 if tuned else 2000)
        return torch.cat([model(piece / 255).argmax(1) for piece in pieces])

    batches: Iterable[tuple[Tensor, Tensor]]
    if tuned:
        batches = ((images[i], labels[i]) for i in torch.randperm(len(images)).split(BATCH_SIZE))
    else:
        batches = DataLoader(TensorDataset(images, labels), BATCH_SIZE, shuffle=True)
    for number, batch in enumerate(batches, 1):
        loss = step(*batch)
        if number % 50 == 0:
            accuracy = (predict(2000) == test_labels[:2000]).float().mean()
            print(f"step {number} loss {loss:.4f} watched {accuracy:.4f}", file=sys.stderr)
    predictions = predict(len(test_labels))
    print(predictions[:10].tolist(), test_labels[:10].tolist())
    print(f"accuracy {(predictions == test_labels).float().mean():.4f}")


if __name__ == "__main__":
    main({"plain": False, "tuned": True}[sys.argv[1]], Path(sys.argv[2]))
