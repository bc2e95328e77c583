import dataclasses
import functools
import io
import json
import math
from pathlib import Path

import jax
import numpy as np
import pytest

import experiments
from experiments import language_model
from experiments.language_model import Config
from seqnets import interop, ops
from seqnets.messages import UserError
from seqnets.training.evaluation import Evaluator
from tests import support
from tests.support import assert_same_run, json_lines

command = functools.partial(support.command, job=language_model.EXPERIMENT)
LINES = ["鱼离不开水。\n", "鸟离不开天。\n", "人离不开家。\n", "<script>=1+1\n"]
TEXT = "".join(np.random.default_rng(0).choice(LINES, 300))
SMALL = dict(hidden=32, embedding=16, window=16, batch_size=8, learning_rate=0.03, budget=3000)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "鱼.txt"
    path.write_text(TEXT, "utf-8")
    return path


@pytest.fixture(scope="module")
def poet(corpus, isolated):
    return language_model.run(Config(data=corpus, workdir=corpus.with_name("run"), **SMALL))


def test_a_fish_cannot_leave_water(poet):
    records = (
        experiments.load(poet.path).using(temperature=0, length=3).predict(["鱼离不开", "鸟离不开"])
    )
    assert [record["prediction"] for record in records] == ["水。\n", "天。\n"]
    assert records[0]["next"][0]["token"] == "水"
    assert records[0]["next"][0]["probability"] > 0.9


def test_the_result_and_the_report(poet):
    valid = poet.result["valid"]
    assert valid["examples"] == len(TEXT) - int(0.9 * len(TEXT))
    assert valid["perplexity"] == pytest.approx(math.exp(valid["loss"]))
    # Only a line's first token is uncertain.
    assert valid["loss"] == pytest.approx(math.log(4) / np.mean([*map(len, LINES)]), abs=0.05)
    page = (poet.path / "report.html").read_text("utf-8")
    assert "forget gate" in page and "<span>离</span>" in page
    assert "&lt;script&gt;" in page and "<script" not in page


def scores_in_windows(run, characters, windows):
    encoders = [dataclasses.replace(run.encoder, window=window) for window in windows]
    return [
        Evaluator(run.task, jax.devices(), run.variables, run.encoder.blank())(
            run.variables, examples
        ).scores
        for examples in (encoder.windows(TEXT[:characters]) for encoder in encoders)
    ]


def test_a_thousand_characters_score_alike_whole_and_in_windows_of_seven(poet):
    scores = scores_in_windows(poet, 1000, (1000, 7))
    assert scores[0]["examples"] == 1000
    assert scores[1] == pytest.approx(scores[0], rel=1e-5)


def test_pytorch_gives_the_saved_model_the_same_loss(poet):
    torch = pytest.importorskip("torch", reason="needs the peers extra")
    Path("some.txt").write_text(TEXT[:200], "utf-8")
    params = poet.variables["params"]
    ids = poet.encoder.at_line_start(poet.encoder.ids(TEXT[:200]))
    inputs = torch.tensor(params["embedding"]["table"][ids[None, :-1]] * 16**0.5)
    hidden = interop.to_torch(poet.model.stack, params["rnn"])(inputs)[0][0].detach().numpy()
    logits = torch.tensor(hidden @ params["head"]["kernel"] + params["head"]["bias"])
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor(ids[1:]).long())
    assert poet.evaluate("some.txt")["loss"] == pytest.approx(loss.item(), rel=1e-4)


def test_prompts_that_are_empty_unseen_or_long(poet):
    empty, unseen, long = poet.using(length=40).predict(["", "🐟?", TEXT[:100] + "\n人离不开"])
    assert len(empty["prediction"]) == len(unseen["prediction"]) == 40
    assert {choice["token"] for choice in empty["next"][:4]} == {line[0] for line in LINES}
    assert long["next"][0]["token"] == "家"
    hot = poet.using(temperature=100.0, length=500)
    text = hot.predict([""])[0]["prediction"]
    assert len(text) == 500, "the unknown token is never written"
    assert hot.predict([""])[0]["prediction"] == text
    assert hot.using(seed=1).predict([""])[0]["prediction"] != text


def test_the_command_answers_a_prompt_a_file_and_a_pipe(poet, capsys, monkeypatch):
    Path("prompts.txt").write_text("鱼离不开\n\n", "gbk")
    monkeypatch.setattr("sys.stdin", io.StringIO("鱼离不开\n"))
    for flag in ("--prompt=鱼离不开", "--predict=prompts.txt", "--predict=-"):
        encoding = ["--encoding=gbk"] * ("txt" in flag)
        assert command(f"--workdir={poet.path}", flag, "--top_k=1", "--length=2", *encoding) == 0
        (record,) = json_lines(capsys.readouterr().out)
        assert (record["input"], record["prediction"]) == ("鱼离不开", "水。")
    assert command(f"--workdir={poet.path}", "--prompt=", "--top_p=2") == 1
    assert "--top_p" in capsys.readouterr().err


def test_resuming_with_a_carried_state_and_dropout_is_exact(corpus):
    settings = dict(SMALL, data=corpus, budget=200, layers=2, cell="gru", length=1)
    settings |= dict(dropout=0.2, recurrent_dropout=0.2, embedding_dropout=0.1)
    language_model.run(Config(workdir="whole", steps=20, **settings))
    for steps in (7, 20):
        language_model.run(Config(workdir="run", steps=steps, **settings))
    assert_same_run("run", "whole")


@pytest.mark.parametrize(
    "flags", [["--cell=jordan"], ["--cell=elman", "--unit=word", "--hidden=24"]]
)
def test_a_300_character_text_trains_and_answers(flags, capsys):
    Path("a.txt").write_text(TEXT[:300], "utf-8")
    small = [
        "--hidden=16",
        "--embedding=16",
        "--batch_size=4",
        "--budget=400",
        "--learning_rate=0.03",
    ]
    assert command("--data=a.txt", "--workdir=run", "--prompt=鱼", *small, *flags) == 0
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["next"][0]["token"] == "离"
    params = experiments.load("run").variables["params"]
    if "--unit=word" in flags:
        assert params["head"].keys() == {"bias"}, "tied to the embedding"
    else:
        assert "head" not in params, "a Jordan layer's own readout is the output"


@pytest.mark.parametrize("cell", ["lstm", "jordan"])
def test_fine_tuning_keeps_the_vocabulary_and_what_was_learned(cell, poet, corpus):
    settings = dict(SMALL, cell=cell, length=1)
    origin = (
        poet if cell == "lstm" else language_model.run(Config(data=corpus, steps=30, **settings))
    )
    Path("new.txt").write_text("水水水鱼新\n" * 20, "utf-8")
    settings |= dict(data="new.txt", init_from=origin.path, learning_rate=1e-9, workdir="run")
    tuned = language_model.run(Config(steps=1, **settings))
    assert tuned.encoder.tokens[2:5] == [*"水鱼新"] != origin.encoder.tokens[2:5]
    before, after = (run.predict(["鸟离不"])[0]["next"][0] for run in (origin, tuned))
    assert after == {
        "token": before["token"],
        "probability": pytest.approx(before["probability"], abs=0.1),
    }
    assert language_model.run(Config(steps=2, **settings)).encoder == tuned.encoder


def test_a_transformer_learns_writes_past_its_span_and_scores_alike_in_any_windows(corpus):
    settings = dict(SMALL, data=corpus, encoder="attention", layers=1, learning_rate=0.01)
    run = language_model.run(Config(length=40, temperature=0, **settings))
    written = run.predict([TEXT[:50] + "\n鱼离不开"])[0]["prediction"].splitlines(keepends=True)
    assert written[0] == "水。\n" and {*written[1:-1]} <= {*LINES}
    assert "Self-attention" in (run.path / "report.html").read_text("utf-8")
    whole, pieces = scores_in_windows(run, 100, (100, 7))
    assert pieces == pytest.approx(whole, rel=1e-5)


def test_with_no_data_on_disk_the_sample_runs_with_its_own_settings():
    run = language_model.run(Config(steps=1, hidden=8, length=1))
    assert run.result["data"] == "sample"
    assert (run.config.hidden, run.config.budget) == (8, Config(data="sample").budget)


def test_words_and_the_treebank_bring_their_own_defaults():
    assert (Config().unit, Config().tied) == ("character", False)
    assert (Config(data="ptb").unit, Config(data="ptb").tied) == ("spaced", True)
    assert Config(unit="word", tied=False, hidden=Config().hidden).hidden == Config().hidden
    with pytest.raises(UserError, match="--unit"):
        Config(unit="letter")


def test_real_texts_have_the_published_sizes(real_data):
    def sizes(data):
        return [np.count_nonzero(part["tokens"][:, 1:] >= 0) for part in data.parts.values()]

    ptb, plays = (language_model.load_data(x, Config(data=x)) for x in ("ptb", "tiny_shakespeare"))
    assert (len(ptb.encoder.tokens), sizes(ptb)) == (10_000, [929_589, 73_760, 82_430])
    assert (len(plays.encoder.tokens), sizes(plays)) == (66, [1_003_854, 111_540])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0.1, 0.4, 0.2, 0.3]),
        ({"temperature": 0.5}, [1 / 30, 16 / 30, 4 / 30, 9 / 30]),
        ({"temperature": 0}, [0, 1, 0, 0]),
        ({"top_k": 3}, [0, 4 / 9, 2 / 9, 3 / 9]),
        ({"top_k": 99, "top_p": 0.5}, [0, 4 / 7, 0, 3 / 7]),
        ({"top_k": 2, "top_p": 0.5}, [0, 1, 0, 0]),
    ],
)
def test_sampling_follows_the_distribution(options, expected):
    logits = np.tile(np.log(np.float32([0.1, 0.4, 0.2, 0.3])), (20_000, 1))
    shares = np.bincount(ops.sample(jax.random.key(0), logits, **options), minlength=4) / 20_000
    np.testing.assert_allclose(shares, expected, atol=0.012)
    assert np.array_equal(shares == 0, np.equal(expected, 0))
