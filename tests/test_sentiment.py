import functools
import json
from pathlib import Path

import numpy as np
import pytest

from experiments import sentiment
from seqnets.data.labelled import EXAMPLE
from seqnets.data.tokens import split_words
from seqnets.messages import UserError
from tests import support

command = functools.partial(support.command, job=sentiment.EXPERIMENT)


@pytest.fixture(scope="module")
def critic(isolated, tmp_path_factory):
    return sentiment.run(
        sentiment.Config(data="sample", workdir=tmp_path_factory.mktemp("a") / "b")
    )


def test_negation_is_learned_and_the_report_shades_it(critic):
    assert critic.result["test"]["accuracy"] > 0.97
    (record,) = critic.predict([EXAMPLE])
    assert record["prediction"] == "negative" and record["probability"] > 0.9
    tokens = split_words(EXAMPLE)
    assert tokens[critic.task.influences(tokens, critic.outputs).argmax()] == "nothing"
    assert 'rgb(214 40 40 / 0.55)">nothing' in (critic.path / "report.html").read_text("utf-8")


def test_a_text_gets_the_same_answer_alone_and_among_others(critic):
    alone, among = critic.predict([EXAMPLE]), critic.predict(["", "鱼 " * 50, EXAMPLE])
    assert among[2] == pytest.approx(alone[0], abs=1e-5)


def test_ten_texts_with_two_wrong_score_eight_tenths_whatever_the_columns(critic):
    labels = ["Negative "] * 8 + ["positive", "neutral"]
    Path("x.csv").write_text("a;b;c\n" + "".join(f"{x};{EXAMPLE};?\n" for x in labels))
    scores = critic.using(text_column="b", label_column="1").evaluate("x.csv")
    assert (scores["examples"], scores["accuracy"]) == (10, 0.8)
    Path("y.csv").write_text(f"text,label\n{EXAMPLE},0\n")
    with pytest.raises(UserError, match=r"None of the labels in y\.csv .* negative, positive"):
        critic.evaluate("y.csv")


def test_seven_rows_train_with_attention_and_pretrained_vectors():
    rows = [f"好 good <script> {n},=1+1" for n in range(4)] + [f"差 bad {n},NA" for n in range(3)]
    Path("x.csv").write_text("\n".join(["评论,标签", *rows]), "gbk")
    Path("vectors.txt").write_text("good 3 0 0 4\nbad 0 5 0 0\n")
    flags = "--encoder=attention --hidden=8 --word_features=id --steps=1 --learning_rate=1e-9"
    flags += " --data=x.csv --encoding=gbk --vectors=vectors.txt --workdir=run --adversarial=0"
    assert command(*flags.split()) == 0
    Path("vectors.txt").unlink()
    run = sentiment.load("run")
    table = run.variables["params"]["words"]["id"]["table"]
    np.testing.assert_allclose(table[run.encoder.id("good")], [0.6, 0, 0, 0.8], atol=1e-6)
    assert run.encoder.labels == ["=1+1", "NA"]
    assert json.loads(Path("run/result.json").read_text())["steps"] == 1
    page = Path("run/report.html").read_text("utf-8")
    assert "layer1, head 4" in page and "<script" not in page
