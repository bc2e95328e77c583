"""The catalogue, one reader for each format, splits and batches. Nothing here imports JAX."""
