"""Pure array functions. They need JAX alone, so they also serve NNX and Equinox models.

Images are [batch, height, width, channels] and kernels are [height, width, in, out].
"""

from seqnets.ops.augmentation import Distortion, distort
from seqnets.ops.convolution import conv2d, conv2d_max_pool
from seqnets.ops.pooling import max_pool, mean_pool, min_pool
from seqnets.ops.windows import output_size, same_padding

__all__ = [
    "Distortion",
    "conv2d",
    "conv2d_max_pool",
    "distort",
    "max_pool",
    "mean_pool",
    "min_pool",
    "output_size",
    "same_padding",
]
