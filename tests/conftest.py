import os
import socket
from pathlib import Path

import hypothesis
import jax
import pytest

from experiments import mnist_cnn
from seqnets.data import digits
from seqnets.data.catalogue import CATALOGUE
from tests.support import save_npz

# Two devices on any machine, so that every test also covers a split batch.
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2)
jax.config.update("jax_numpy_rank_promotion", "raise")
# Compiling takes most of the tests' time. The trainer's programs set their own level.
jax.config.update("jax_disable_most_optimizations", True)

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("SEQNETS_DATA", "no-data")).resolve()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "real_data" in item.fixturenames:
            item.add_marker("real")


@pytest.fixture(autouse=True, scope="session")
def isolated(tmp_path_factory):
    """No test reads the user's data folder by accident, or reaches beyond this machine."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        assert host == "127.0.0.1", f"a test tried to reach {host}"
        return resolve(host, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEQNETS_OFFLINE", "1")
        patch.setenv("SEQNETS_DATA", str(tmp_path_factory.mktemp("empty")))
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.setenv("JAX_PLATFORMS", "cpu")
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
        # Many tests compile the same programs. The processes that they start compile anew.
        jax.config.update("jax_compilation_cache_dir", str(tmp_path_factory.mktemp("compiled")))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
        patch.setattr(socket, "getaddrinfo", loopback_only)
        yield


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def real_data(monkeypatch):
    if not all((REAL_DATA / name).is_dir() for name in CATALOGUE.keys() - {"fashion_mnist"}):
        pytest.skip("needs the catalogue's data sets in $SEQNETS_DATA")
    monkeypatch.setenv("SEQNETS_DATA", str(REAL_DATA))


@pytest.fixture(scope="session")
def sample():
    return digits.load("sample", 0, "utf-8")


@pytest.fixture(scope="session")
def few_digits(sample, tmp_path_factory):
    """An NPZ file of 300 real digits."""
    path = tmp_path_factory.mktemp("few") / "digits.npz"
    return save_npz(path, sample.test["inputs"][:300], sample.test["labels"][:300])


@pytest.fixture(scope="session")
def trained(isolated, tmp_path_factory):
    """A finished run on the sample. Tests that change a run copy it first."""
    workdir = tmp_path_factory.mktemp("trained") / "run"
    return mnist_cnn.run(mnist_cnn.Config(data="sample", steps=400, workdir=workdir))
