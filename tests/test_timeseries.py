from pathlib import Path

import numpy as np
import pytest

from experiments import timeseries


def test_forecasts_come_in_the_files_units_and_beat_the_last_value():
    days = np.arange("2020-01-01", "2021-07-01", dtype="datetime64[D]")
    sales = 5000 + 300 * np.sin(np.arange(len(days) + 7) * 2 * np.pi / 7)
    rows = [f"{day},{x:.1f},{n % 5}" for n, (day, x) in enumerate(zip(days, sales, strict=False))]
    rows[-20] = f"{days[-20]},,1"
    Path("x.csv").write_text("\n".join(["日期,Sales,other", *rows]), "utf-8")
    run = timeseries.run(timeseries.Config(data="x.csv", targets="sales", horizon=7, epochs=20))

    test = timeseries.load_data("x.csv", run.config).test
    guesses = {"mse": run.outputs(test)["forecast"], "last_value_mse": test["inputs"][:, -1:, :1]}
    for name, guess in guesses.items():
        wanted = np.nanmean(np.square(guess - test["targets"]))
        assert run.result["test"][name] == pytest.approx(wanted, rel=1e-4)
    assert run.result["test"]["mse"] < run.result["test"]["last_value_mse"] / 20

    (record,) = timeseries.load(run.path).predict("x.csv")
    assert record["times"][0].startswith("2021-07-01") and len(record["times"]) == 7
    assert record["prediction"] == {"Sales": pytest.approx(sales[-7:], abs=50)}
    assert "last value" in (run.path / "report.html").read_text("utf-8")


def test_whole_sequences_get_a_class_whatever_lies_beside_them():
    run = timeseries.run(timeseries.Config(data="sample", task="classify", hidden=16, epochs=20))
    assert run.result["test"]["accuracy"] > 0.9
    first, second, *_ = timeseries.load_data("sample", run.config).test["values"]
    alone, among = run.predict([first, first[:1]]), run.predict([second, first])
    assert alone[0]["probability"] == pytest.approx(among[1]["probability"], abs=1e-5)


def test_whole_sequences_get_numbers_in_their_own_units():
    x = np.random.default_rng(0).normal(size=(200, 1, 2)).repeat(6, 1)
    np.savez("x.npz", x=x, y=[1000, -5] + [100, 1] * x[:, 0])
    run = timeseries.run(timeseries.Config(data="x.npz", hidden=16, dropout=0, learning_rate=0.01))
    assert run.result["test"]["mse"] < 0.05
    assert run.predict([np.full((6, 2), 0.5)])[0]["prediction"] == pytest.approx([1050, -4.5], 0.05)


def test_etth1(real_data):
    scores = timeseries.run(timeseries.Config(data="etth1")).result["test"]
    assert scores["last_value_mse"] == pytest.approx(1.294, abs=1e-3) and scores["mse"] < 0.375
