"""A ResNet in PyTorch under torchvision's names: the benchmark's peer, and the tests' oracle."""

import collections
from collections.abc import Sequence

from torch import Tensor, nn


class Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        shapes = [(inputs, width, 3, stride, 1), (width, width, 3, 1, 1)]
        if bottleneck:
            shapes = [(inputs, width, 1), (width, width, 3, stride, 1), (width, 4 * width, 1)]  # type: ignore[list-item]
        self.pairs = [(nn.Conv2d(*x, bias=False), nn.BatchNorm2d(x[1])) for x in shapes]
        for number, (convolution, norm) in enumerate(self.pairs, 1):
            self.add_module(f"conv{number}", convolution)
            self.add_module(f"bn{number}", norm)
        self.outputs, self.downsample = shapes[-1][1], nn.Sequential()
        if stride > 1 or inputs != self.outputs:
            self.downsample.append(nn.Conv2d(inputs, self.outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(self.outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        values = inputs
        for number, (convolution, norm) in enumerate(self.pairs):
            values = norm(convolution(values.relu_() if number else values))
        return values.add_(self.downsample(inputs)).relu_()


def resnet(
    classes: int, blocks: Sequence[int], width: int, large: bool, bottleneck: bool = False
) -> nn.Sequential:
    layers = collections.OrderedDict(
        conv1=nn.Conv2d(3, width, *((7, 2, 3) if large else (3, 1, 1)), bias=False),
        bn1=nn.BatchNorm2d(width),
        relu=nn.ReLU(inplace=True),
        pool=nn.MaxPool2d(3, 2, 1) if large else nn.Identity(),
    )
    channels = width
    for stage, count in enumerate(blocks):
        layers[f"layer{stage + 1}"] = own = nn.Sequential()
        for number in range(count):
            own.append(
                Block(channels, width << stage, 2 if stage and not number else 1, bottleneck)
            )
            channels = own[-1].outputs
    layers.update(mean=nn.AdaptiveAvgPool2d(1), flat=nn.Flatten(), fc=nn.Linear(channels, classes))
    return nn.Sequential(layers)
