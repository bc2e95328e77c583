import contextlib
import dataclasses
import datetime
import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from seqnets.data import series
from seqnets.data.dataset import count
from seqnets.messages import UserError
from tests.series_tables import DAYS, HOURS, MONTHS, ROWS, START, VALUES, load, rows, small, written
from tests.text_files import saved, table


def next_times(data, path):
    return json.loads(data.encoder.read_inputs(path, "utf-8")[1]["times"][0])


def assert_windows(data, values=VALUES):
    """Against windows of 5 and 3 steps cut one by one, at 64 and 80 of 100 rows."""
    standard = (values - np.nanmean(values[:64], 0)) / np.nanstd(values[:64], 0)
    filled = np.nan_to_num(standard)
    for row, column in np.argwhere(np.isnan(values)):
        filled[row, column] = filled[row - 1, column] if row else 0
    for part, start, stop in ("train", 5, 64), ("valid", 64, 80), ("test", 80, 100):
        firsts, examples = range(start, stop - 2), data.parts[part]
        assert_allclose(examples["inputs"], [filled[x - 5 : x] for x in firsts], atol=1e-5)
        assert_allclose(examples["targets"], [standard[x : x + 3] for x in firsts], atol=1e-5)


def test_etth1_gives_the_published_baseline(real_data):
    data = load("etth1")
    assert [count(part) for part in data.parts.values()] == [8209, 2785, 2785]
    error = np.square(data.test["targets"] - data.test["inputs"][:, -1:]).mean()
    assert error == pytest.approx(1.294, abs=5e-4)


@pytest.mark.parametrize("task", [None, "classify", "regress"])
def test_samples_repeat_and_their_encoders_survive_json(task):
    data = load("sample", task=task)
    assert data.sha256() == load("sample", task=task).sha256()
    assert (
        series.encoder(**json.loads(json.dumps(dataclasses.asdict(data.encoder)))) == data.encoder
    )
    assert data.encoder.columns[0] in data.encoder.describe(data.train)
    if task:
        assert data.encoder.blank()["values"].shape == (1, data.encoder.usual_steps, 1)
    else:
        assert data.encoder.blank()["inputs"].shape == (1, 96, 3)
        assert np.shares_memory(data.train["inputs"][0], data.train["inputs"][1])


SPELLINGS = [
    (HOURS, "{:%Y-%m-%dT%H:%M:%S.000Z}", "2016-07-05T04:00:00+00:00"),
    (HOURS, "{:%m/%d/%Y %I:%M %p}", "2016-07-05T04:00:00"),
    (HOURS, "{:%d.%m.%Y %H:%M}", "2016-07-05T04:00:00"),
    (HOURS, "{0.year}年{0.month}月{0.day}日{0.hour}时", "2016-07-05T04:00:00"),
    (HOURS, "{:%Y%m%d%H}", "2016-07-05T04:00:00"),
    (DAYS, "{0.year}/{0.month}/{0.day}", "2016-10-09"),
    (DAYS, "{:%d.%m.%Y}", "2016-10-09"),
    (DAYS, "{:%m/%d/%y}", "2016-10-09"),
    (DAYS, "{:%A, %B %d, %Y}", "2016-10-09"),
    (DAYS, "{:%d-%b-%y}", "2016-10-09"),
    (DAYS, "{:%Y%m%d}", "2016-10-09"),
    (MONTHS, "{:%Y-%m}", "1968-05-01"),
    (MONTHS, "{:%b-%y}", "1968-05-01"),
    (MONTHS, "{:%d/%m/%Y}", "1968-05-01"),
    (MONTHS, "{:%m/%d/%Y}", "1968-05-01"),
    (MONTHS, "{0.year}年{0.month}月", "1968-05-01"),
    ([x - datetime.timedelta(1) for x in MONTHS], "{:%Y-%m-%d}", "1968-04-30"),
    ([(1990 + x // 4, x % 4 + 1) for x in range(ROWS)], "{0[0]}Q{0[1]}", "2015-01-01"),
    ([(1990 + x // 4, x % 4 + 1) for x in range(ROWS)], "{0[0]}年第{0[1]}季度", "2015-01-01"),
    ([x for x in DAYS + [x + (DAYS[98] - START) for x in DAYS[2:]] if x.weekday() < 5][:ROWS],
     "{:%Y-%m-%d}", "2016-11-18"),
    (range(1901, 2001), "{}", "2001-01-01"),
    (range(42552, 42652), "{}", "2016-10-09"),
    (range(1467331200, 1467337200, 60), "{}", "2016-07-01T01:40:00"),
    (range(1467331200, 1467337200, 60), "{}000", "2016-07-01T01:40:00"),
    (np.arange(ROWS) / 50, "{}", None),
]  # fmt: skip


@pytest.mark.parametrize(("times", "form", "following"), SPELLINGS)
def test_times_in_any_spelling_newest_first(times, form, following):
    path = written(rows([form.format(time) for time in times])[::-1])
    assert_windows(data := small(path))
    assert next_times(data, path)[:1] == ([following] if following else [])


def test_daylight_saving_leaves_hours_and_days_even():
    def zoned(time, change):
        offset = datetime.timedelta(hours=2 if time < change else 1)
        return (time + offset).replace(tzinfo=datetime.timezone(offset))

    path = written(rows([zoned(time, HOURS[50]) for time in HOURS]))
    assert_windows(data := small(path))
    assert next_times(data, path)[0] == "2016-07-05T05:00:00+01:00"
    assert_windows(small(written(rows([f"{x}+0{1 + (x < DAYS[50])}:00" for x in DAYS]))))
    with pytest.raises(UserError, match=r"line 52 has the time of line 51.*clocks went back"):
        small(written(rows([zoned(time, HOURS[50]).replace(tzinfo=None) for time in HOURS])))


@pytest.mark.parametrize(
    ("first", "minutes", "repeats", "accepted"),
    [
        ("2016-10-30 02:00", 60, 1, True),
        ("2016-11-06 01:00", 15, 4, True),
        ("2016-04-03 02:00", 30, 2, True),
        ("2016-02-20 23:00", 60, 1, True),
        ("2016-10-30 02:00", 60, 2, False),
        ("2016-10-30 14:00", 60, 1, False),
        ("2016-10-31 02:00", 60, 1, False),
        ("2016-07-03 02:00", 60, 1, False),
        ("2016-10-30 00:00", 24 * 60, 1, False),
    ],
)
def test_only_the_hour_when_clocks_go_back_may_come_twice(
    first, minutes, repeats, accepted, capsys
):
    step = datetime.timedelta(minutes=minutes)
    times = [datetime.datetime.fromisoformat(first) + (row - 50) * step for row in range(ROWS)]
    hour, means = slice(50, 50 + repeats), VALUES.copy()
    means[hour] += 4
    body = rows(times)
    body[hour.stop : hour.stop] = rows(times[hour], VALUES[hour] + 8)
    if accepted:
        assert_windows(small(written(body)), means)
        assert f"Averaged {repeats} times" in capsys.readouterr().err
        body.append([times[50], 1, 1])
    with pytest.raises(UserError, match="but other values"):
        small(written(body))


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("Date,Time,a,b", "{0:%d/%m/%Y},{0:%H.%M.%S}"),
        ("时间,日期,负荷,温度", "{0:%H:%M},{0:%Y/%m/%d}"),
        ("No,year,month,day,hour,a,b", "{1},{0.year},{0.month},{0.day},{0.hour}"),
        ("instant,dteday,hr,a,b", "{1},{0:%Y-%m-%d},{0.hour}"),
        (",when,a,b", "{1},{0}"),
        ("step,a,b", "{1}"),
        ("", "{0}"),
        ("", "{1}"),
        ("Plant report\n\ndate,note,a,b", "{0},fine"),
    ],
)
def test_the_time_is_found_by_name_or_content(header, form):
    body = [f"{form.format(x[0], row)},{x[1]},{x[2]}" for row, x in enumerate(rows())]
    assert_windows(small(saved("a.csv", "\ufeff" + "\r\n".join([header, *body[50:], *body[:50]]))))


def test_other_formats_give_the_same_windows():
    book = openpyxl.Workbook()
    for row in [["date", "time", "a", "b"], *([x.date(), x.time(), *rest] for x, *rest in rows())]:
        book.active.append(row)
    book.save("a.xlsx")
    saved("a.jsonl", "\n".join(json.dumps(dict(t=str(t), a=a, b=b)) for t, a, b in rows()))
    np.save("a.npy", VALUES)
    np.savez("a.npz", x=VALUES)
    np.savetxt("a.txt", VALUES)
    written(VALUES.tolist(), ("a", "T"), "a.tsv", delimiter="\t")
    for name, part in ("train", slice(64)), ("dev", slice(64, 80)), ("test", slice(80, None)):
        written(rows()[part], name=f"parts/{name}.csv")
    for name in "a.xlsx", "a.jsonl", "a.npy", "a.npz", "a.txt", "a.tsv", "parts":
        assert_windows(small(name))


@pytest.mark.parametrize(
    ("group", "mark"), [("", ","), (".", ","), (",", "."), ("\u202f", ","), ("'", ".")]
)
def test_decimal_commas_and_thousands(group, mark):
    marks = str.maketrans({",": group, ".": mark})
    body = [[time, *(f"{x:,.2f}".translate(marks) for x in rest)] for time, *rest in rows()]
    assert_windows(small(written(body, delimiter=";")))


def test_three_digits_after_a_mark_are_settled_by_other_cells_or_refused():
    whole = VALUES.round() * [1, 0] + VALUES * [0, 1]
    for group in ",.":
        body = [[time, f"{a:,.0f}".replace(",", group)] for time, a, _ in rows(values=whole)]
        assert_windows(small(written(body, ("date", "a"))), whole[:, :1])
    with pytest.raises(UserError, match=r"line 2: '1,200' may be 1200 or 1\.200"):
        small(written([[x, f"1,{200 + row}"] for row, x in enumerate(HOURS)], ("date", "a")))


@pytest.mark.parametrize("gap", [None, "", "NA", "#N/A"])
def test_gaps_are_filled_from_the_past_only(gap):
    values = VALUES.copy()
    values[[10, 11, 63, 64, 90]] = values[0, 1] = np.nan
    body = [[t, *(gap if x != x else x for x in rest)] for t, *rest in rows(values=values)]
    body = [row for row in body if row[1] is not None]
    assert_windows(small(written([*body[::2], *body[1::2], body[5]])), values)


def test_a_huge_gap_is_shortened_and_irregular_times_count_as_rows(capsys):
    data = small(written(rows([*HOURS[:-1], datetime.datetime(9016, 1, 1)])))
    assert sum(map(count, data.parts.values())) < 1.25 * ROWS
    assert "after its 99 earliest rows" in capsys.readouterr().err
    assert_windows(small(written(rows([START + datetime.timedelta(x**3) for x in range(ROWS)]))))
    assert "keep to no step" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ([HOURS[40], "broken", 1], "line 42: 'broken' is not a number"),
        ([HOURS[40], "inf", 1], "line 42: 'inf' is not a number"),
        ([HOURS[40], "1,5", 1], "line 42: '1,5' is not a number"),
        ([HOURS[39], 1, 1], "line 42 has the time of line 41 but other values"),
        (["2016-02-30 01:00", 1, 1], "line 42: '2016-02-30 01:00' is not a time"),
        (["", 1, 1], "line 42: the time is missing"),
    ],
)
def test_a_bad_row_is_named(row, problem):
    with pytest.raises(UserError, match=f"a.csv, {problem}"):
        small(written([*rows()[:40], row, *rows()[41:]]))


def test_day_and_month_are_never_guessed():
    unclear = written(rows([f"{x:%d/%m/%Y}" for x in DAYS[:12]]), name="short.csv")
    with pytest.raises(UserError, match=r"day first or month first.*2016-07-01"):
        load(unclear)
    data = small(written(rows([f"{x:%d/%m/%Y}" for x in DAYS])))
    assert next_times(data, unclear) == ["2016-07-13", "2016-07-14", "2016-07-15"]


def test_defaults_fit_a_short_series_and_the_stated_minimum_is_exact():
    encoder = load(written(rows(MONTHS))).encoder
    assert (encoder.lookback, encoder.horizon, str(encoder.step)) == (21, 8, "1 month")
    with pytest.raises(UserError, match=r"has 57 steps.* is 60\."):
        load(written(rows()[:57]), lookback=20, horizon=10)
    with pytest.raises(UserError):
        load(written(rows()[:59]), lookback=20, horizon=10)
    assert count(load(written(rows()[:60]), lookback=20, horizon=10).valid) == 1


def test_windows_never_cross_series():
    values = np.arange(200.0).reshape(2, 100, 1)
    body = [[key, x, values[key, row, 0]] for row, x in enumerate(HOURS) for key in (0, 1)]
    np.savez("a.npz", x=values)
    for path in written(body, ("unique_id", "ds", "y")), Path("a.npz"):
        data = small(path)
        steps = data.encoder.restore(np.hstack([data.test["inputs"], data.test["targets"]]))
        starts = np.r_[75:93, 175:193]
        assert_allclose(steps[..., 0], starts[:, None] + np.arange(8), atol=1e-3)
        assert len(data.encoder.read_inputs(path, "utf-8")[0]) == 2


def test_prediction_takes_the_last_rows_and_matches_columns_by_name():
    data = small(path := written(rows()), targets=("HEAT",))
    encoder, last = data.encoder, data.test["inputs"][-1]
    assert encoder.target_places == [1]
    assert_allclose(encoder.restore(data.test["targets"][-1]), VALUES[-3:, 1:], atol=1e-5)
    assert count(encoder.read_labelled(path, "utf-8")) == ROWS - 7
    other = written([[b, 7, t, a] for t, a, b in rows()[:97]], ("Heat", "x", "date", "load"), "b")
    examples = encoder.encode([other, VALUES[:97], VALUES[95:97]])
    assert_array_equal(examples["inputs"], [last, last, last[[3, 3, 3, 3, 4]]])
    assert np.isnan(examples["targets"]).all()
    assert examples["times"][1] == "[]"
    gappy = encoder.encode([written(rows()[:90] + rows()[95:97])])["inputs"][0]
    assert_allclose(encoder.restore(gappy[:, 1:])[:, 0], VALUES[[89, 89, 89, 95, 96], 1], atol=1e-5)
    with pytest.raises(UserError, match="needs the columns load, heat, but has load, cold"):
        encoder.encode([written(rows(), ("date", "load", "cold"))])
    with pytest.raises(UserError, match="not 1 hour apart"):
        encoder.encode([written(rows(DAYS))])


def test_a_short_history_begins_with_each_columns_first_known_value(capsys):
    encoder = small(written(rows())).encoder
    inputs = encoder.encode([np.array([[5000, np.nan], [np.nan, 40], [6000, 50]])])["inputs"]
    assert_allclose(encoder.restore(inputs[0]), [[5000, 40]] * 4 + [[6000, 50]], rtol=1e-5)
    assert "has 3 of the 5 steps" in capsys.readouterr().err


def test_a_constant_column_gets_spread_one():
    assert small(written(rows(values=VALUES * [0, 1] + 0.1))).encoder.spread[0] == 1


CELLS = ["date", "id", "label", "year", "hour", "", "NA", "1", "2", "0", "1,5", "1e99", "x", "²"]
CELLS += ["2016-07-01", "01/02/03", "9999-12-31 24:00", "10:00", "2016Q1", "-3.5", "1467331200"]
TABLES = st.integers(1, 4).flatmap(
    lambda width: st.lists(st.lists(st.sampled_from(CELLS), min_size=width, max_size=width))
)


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["a.csv", "a.csv", "a.npy", "a.jsonl"]), st.binary() | TABLES.map(table))
def test_any_bytes_give_data_or_a_message(name, content):
    for task in None, "classify", "regress":
        with contextlib.suppress(UserError):
            assert count(load(saved(name, content), task=task).train)
