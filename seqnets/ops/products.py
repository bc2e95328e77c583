"""Matrix products whose gradients are plain products too.

XLA folds a transpose into the product that reads it, and a CPU runs the result two to twenty times
slower than a transposed copy and a plain product.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax


def transposed(matrices: Array) -> Array:
    """A copy with the last two axes swapped. Rounding to their own precision keeps it a copy."""
    precision = jnp.finfo(matrices.dtype)
    return lax.reduce_precision(matrices.swapaxes(-1, -2), precision.nexp, precision.nmant)


@jax.custom_jvp
def matmul(values: Array, weights: Array) -> Array:
    """`values @ weights`, for values [..., inputs] and weights [inputs, outputs]."""
    return values @ weights


@matmul.defjvp
def _matmul_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    (values, weights), (d_values, d_weights) = primals, tangents
    tangent = jnp.einsum("...i,oi->...o", d_values, transposed(weights))
    return matmul(values, weights), tangent + weights_tangent(values, d_weights)


def weights_tangent(values: Array, d_weights: Array) -> Array:
    """`values @ d_weights`, written so that its transpose, the weights' gradient, is plain."""
    columns = transposed(lax.collapse(values, 0, -1))
    product = lax.dot_general(columns, d_weights, (((0,), (0,)), ((), ())))
    return product.reshape(*values.shape[:-1], d_weights.shape[1])


def affine(values: Array, weights: Array, bias: Array) -> Array:
    return matmul(values, weights) + lax.broadcast_to_rank(bias, values.ndim)
