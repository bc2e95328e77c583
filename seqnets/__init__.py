"""Neural networks as pure JAX functions, with one trainer for every experiment."""

__version__ = "0.1.0"
