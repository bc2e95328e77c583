"""The rows of a series in order of time, with one row for each time."""

import numpy as np

from seqnets.data.series_columns import Sheet
from seqnets.data.time_steps import DAY, Times
from seqnets.messages import UserError, notify

HOUR = 3600
# Clocks go back on a Sunday in the autumn of either hemisphere, between 23:00 before it and 04:00.
AUTUMN_MONTHS = (2, 3, 4, 9, 10, 11)
NIGHT_HOURS = 6


def in_time(sheet: Sheet, times: Times, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The rows to keep. Where the clocks went back, `values` gets the mean of the two readings."""
    rows = rows[np.argsort(times.values[rows], kind="stable")]
    gaps = np.diff(times.values[rows])
    again = np.flatnonzero(gaps == 0) + 1
    firsts, seconds = rows[again - 1], rows[again]
    one, other = values[firsts], values[seconds]
    differ = ~((one == other) | (np.isnan(one) & np.isnan(other))).all(1)
    is_hourly = ((gaps > 0) & (gaps <= HOUR)).any()
    twice = ~np.isin(firsts, seconds) & ~np.isin(seconds, firsts)
    excused = differ & twice & is_hourly
    excused[excused] = _clocks_went_back(times[firsts[excused]])
    if (refused := differ & ~excused).any():
        first, second = firsts[refused][0], seconds[refused][0]
        raise UserError(
            f"{sheet.place(second)} has the time of {sheet.table.unit} "
            f"{sheet.table.rows[first][0]} but other values. Keep one; or name --id_column or "
            "--time_column; or, if the clocks went back, write the zone, as in 02:00+01:00."
        )
    if differ.any():
        values[firsts[differ]] = ((np.fmin(one, other) + np.fmax(one, other)) / 2)[differ]
        notify(
            f"Averaged {differ.sum():,} times that come twice as the clocks go back, "
            f"such as {sheet.place(seconds[differ][0])}."
        )
    if (copies := seconds[~differ]).size:
        notify(f"Left out {copies.size:,} repeated rows, such as {sheet.place(copies[0])}.")
    return np.delete(rows, again)


def _clocks_went_back(repeated: Times) -> np.ndarray:
    """Which of these sorted times lie in the one hour of a year that may come twice."""
    if not repeated.dated or not len(repeated.values):
        return np.zeros(len(repeated.values), bool)
    later = repeated.local() + np.timedelta64(1, "h")
    days = later.astype("datetime64[D]")
    new_year = np.diff(repeated.values, prepend=-np.inf) > 300 * DAY
    return (
        np.isnan(repeated.offsets)
        & np.is_busday(days, weekmask="Sun")
        & (later - days < np.timedelta64(NIGHT_HOURS, "h"))
        & np.isin(days.astype("datetime64[M]").astype(int) % 12 + 1, AUTUMN_MONTHS)
        & (repeated.values - repeated.values[new_year][new_year.cumsum() - 1] < HOUR)
    )
