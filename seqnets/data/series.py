"""Time series to forecast, classify or regress on: ETTh1, a sample, or a user's files."""

from typing import Any

from seqnets.data import catalogue, forecasts, parts, series_samples, whole_series
from seqnets.data.dataset import Dataset
from seqnets.data.forecasts import ForecastEncoder
from seqnets.data.series_columns import Layout
from seqnets.data.series_files import Parts, Reader
from seqnets.data.whole_series import WholeSeriesEncoder
from seqnets.messages import UserError

NAMES = ("etth1",)
TASKS = ("forecast", "classify", "regress")
ETT_ROWS = {"train": slice(8640), "valid": slice(8640, 11_520), "test": slice(11_520, 14_400)}
SIZES = {"etth1": (96, 336), "sample": (24, 96)}  # horizon and lookback


def load(
    source: str,
    valid_fraction: float,
    encoding: str,
    *,
    horizon: int | None = None,
    lookback: int | None = None,
    targets: tuple[str, ...] = (),
    time_column: str | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    task: str | None = None,
) -> Dataset:
    """With no `task`, series that have labels are classified or regressed on, others forecast."""
    layout = Layout(time_column, id_column, label_column)
    if task not in (None, *TASKS):
        raise UserError(f"--task={task} is not one of {', '.join(TASKS)}.")
    if any(size is not None and size < 1 for size in (horizon, lookback)):
        raise UserError("--horizon and --lookback must be at least 1.")
    if task == "forecast" and label_column:
        raise UserError("Forecasting takes no --label_column. Choose columns with --targets.")
    if source in SIZES:
        parts.refuse_columns(source, **layout._asdict())
        found = _built_in(source, task or "forecast")
    else:
        path = parts.source_path(source, NAMES)
        found, source = Reader(encoding, layout, task).read(path), str(path)
    if "train" not in found:
        raise UserError(f"{source} has no train part, only {' and '.join(found)}.")

    if task == "forecast" or not (task or any(series.label for series in found["train"])):
        usual_horizon, usual_lookback = SIZES.get(source, (None, None))
        sizes = horizon or usual_horizon, lookback or usual_lookback
        return forecasts.dataset(source, found, valid_fraction, *sizes, targets)
    settings = {"--horizon": horizon, "--lookback": lookback, "--targets": targets}
    if given := [flag for flag, value in settings.items() if value]:
        raise UserError(
            f"{source} is read as whole sequences with labels. Leave out {' and '.join(given)}, "
            "or use --task=forecast."
        )
    return whole_series.dataset(source, found, valid_fraction, task)


def encoder(**saved: Any) -> ForecastEncoder | WholeSeriesEncoder:
    return ForecastEncoder(**saved) if "horizon" in saved else WholeSeriesEncoder(**saved)


def _built_in(name: str, task: str) -> Parts:
    if name == "sample":
        forecast = task == "forecast"
        return {"train": [series_samples.seasons()] if forecast else series_samples.waves(task)}
    if task != "forecast":
        raise UserError(f"{name} has no labels, so it serves only --task=forecast.")
    (whole,) = Reader("utf-8", Layout(), task).read_all(catalogue.fetch(name)[0])
    return {part: [whole[rows]] for part, rows in ETT_ROWS.items()}
