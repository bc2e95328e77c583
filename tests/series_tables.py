"""Tables for the tests of time series."""

import datetime

import numpy as np

from seqnets.data import series
from tests.text_files import saved, table

START, ROWS = datetime.datetime(2016, 7, 1), 100
HOURS = [START + datetime.timedelta(hours=row) for row in range(ROWS)]
DAYS = [START + datetime.timedelta(days=row) for row in range(ROWS)]
MONTHS = [datetime.datetime(1960 + row // 12, row % 12 + 1, 1) for row in range(ROWS)]
VALUES = np.random.RandomState(0).normal([1000, 0], [400, 5], (ROWS, 2)).round(2)


def load(source, **settings):
    return series.load(str(source), 0.2, "utf-8", **settings)


def small(source, **settings):
    return load(source, horizon=3, lookback=5, **settings)


def rows(times=HOURS, values=VALUES):
    return [[time, *row] for time, row in zip(times, values.tolist(), strict=False)]


def written(body, header=("date", "load", "heat"), name="a.csv", **dialect):
    return saved(name, table([header, *body] if header else body, **dialect))
