"""Which devices a run uses, and how programs are compiled for them."""

import contextlib
import os
from typing import Any

import jax
from jax.sharding import Mesh

from seqnets.messages import UserError

AXIS = "batch"
MAX_CPU_DEVICES = 8
MIN_ROWS_FOR_CPU_DEVICE = 16  # with fewer, the work that each device repeats outweighs its share


def set_up_devices(platform: str | None = None) -> list[jax.Device]:
    """The devices to train on. If JAX has not started yet, each core becomes a CPU device.

    Cores that each take a share of the batch meet once in a step, not after every operation.
    """
    counted = "device_count" in os.environ.get("XLA_FLAGS", "")
    if not counted and jax.config.values["jax_num_cpu_devices"] < 0:
        with contextlib.suppress(RuntimeError):  # JAX has started: use the devices that exist
            jax.config.update("jax_num_cpu_devices", min(_cores(), MAX_CPU_DEVICES))
            if platform == "cpu":
                jax.config.update("jax_platforms", "cpu")  # leaves a GPU's memory alone
    try:
        return jax.local_devices(backend=platform)
    except RuntimeError as error:
        raise UserError(
            f"JAX finds no {(platform or 'device').upper()} here. Install its build for that "
            "hardware (jax[cuda12] or jax[tpu]), or use --platform=cpu."
        ) from error


def make_mesh(devices: list[jax.Device], rows: int) -> Mesh:
    """As many of the devices as a batch of `rows` keeps busy."""
    least = MIN_ROWS_FOR_CPU_DEVICE if devices[0].platform == "cpu" else 1
    return Mesh(devices[: max(rows // least, 1)], (AXIS,))


def is_cpu(mesh: Mesh) -> bool:
    return mesh.devices.flat[0].platform == "cpu"


def compiler_options(mesh: Mesh) -> dict[str, Any]:
    """XLA's options for one program, so that no global setting changes."""
    if not is_cpu(mesh):
        return {}
    # Level 1 unrolls less: it compiles sooner, and short inner loops run quicker too.
    options: dict[str, Any] = {
        "xla_backend_optimization_level": 1,
        "xla_cpu_prefer_vector_width": 512,
    }
    if mesh.size > 1 and mesh.size >= _cores():
        options["xla_cpu_multi_thread_eigen"] = False
        options["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner"
    return options


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
