"""Drawing a token from a model's logits."""

import jax
import jax.numpy as jnp
from jax import Array, lax


def truncate_logits(
    logits: Array, temperature: float = 1.0, top_k: int = 0, top_p: float = 1.0
) -> Array:
    """Logits [..., tokens] divided by the temperature, with −inf for the tokens left out.

    What stays is the `top_k` likeliest (0 for all), and of those the fewest whose probabilities
    reach `top_p`. Temperature 0 leaves the likeliest alone. Tokens that tie stay or go together.
    """
    if temperature == 0:
        temperature, top_k = 1.0, 1
    logits = logits / temperature
    if not top_k and top_p >= 1:
        return logits
    best, _ = lax.top_k(logits, min(top_k or logits.shape[-1], logits.shape[-1]))
    if top_p < 1:
        shares = jax.nn.softmax(best)
        best = jnp.where(jnp.cumsum(shares, -1) - shares < top_p, best, best[..., :1])
    return jnp.where(logits >= best.min(-1, keepdims=True), logits, -jnp.inf)


def sample(
    key: Array, logits: Array, temperature: float = 1.0, top_k: int = 0, top_p: float = 1.0
) -> Array:
    """One token for each row of logits [..., tokens]; see `truncate_logits`."""
    shares = jax.nn.softmax(truncate_logits(logits, temperature, top_k, top_p))
    if temperature == 0:
        return shares.argmax(-1)
    # One random number for a row, where `jax.random.categorical` draws one for every token.
    reached = jnp.cumsum(shares, -1)
    point = jax.random.uniform(key, (*logits.shape[:-1], 1)) * reached[..., -1:]
    return ((reached >= point) & (shares > 0)).argmax(-1)
