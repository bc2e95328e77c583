"""The examples in the manual and in docstrings run, and print what they say."""

import doctest
import importlib
from pathlib import Path

import jax
import pytest

ROOT = Path(__file__).parents[1]
OPTIONS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def with_examples(pattern):
    found = [path for path in sorted(ROOT.glob(pattern)) if ">>> " in path.read_text("utf-8")]
    assert found
    return [path.relative_to(ROOT).as_posix() for path in found]


@pytest.mark.parametrize("page", with_examples("docs/*.md"))
def test_page(page):
    # A closing fence would count as expected output.
    text = (ROOT / page).read_text("utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
    with jax.numpy_rank_promotion("allow"):
        assert doctest.DocTestRunner(optionflags=OPTIONS).run(examples).failed == 0


@pytest.mark.parametrize("source", with_examples("seqnets/**/*.py"))
def test_docstrings(source):
    module = importlib.import_module(source.removesuffix(".py").replace("/", "."))
    assert doctest.testmod(module, optionflags=OPTIONS).failed == 0
