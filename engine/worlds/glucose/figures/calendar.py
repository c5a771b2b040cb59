"""A small chart a day, a row a week."""

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.figures.parts import Spec, bars, figure, line, margin, ticks, tint, tipped, words
from otherwise.engine.figures.style import DANGER, ORIGINAL, RULED
from otherwise.engine.worlds.glucose.clinic.consensus import HIGH_MGDL, LOW_MGDL, dates, figures
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode, hour_of_day
from otherwise.engine.worlds.glucose.figures.axes import TARGET, TARGET_MGDL
from otherwise.engine.worlds.glucose.spelling import spelled

CELL_WIDTH, CELL_HEIGHT, CELL_TOP_MGDL = 0.96, 0.72, 400
WEEK_PX = 84
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def calendar_figure(episode: GlucoseEpisode) -> Spec:
    """The first trace has a bar behind each of `dates`, to click on."""
    days, glucose = dates(episode.times), episode.sensor_mgdl
    monday = days[0] - (days[0].astype(int) + 3) % 7
    weeks, weekdays = np.divmod((days - monday).astype(int), 7)
    day = np.searchsorted(days, episode.times.astype("datetime64[D]"))
    x = weekdays[day] + CELL_WIDTH * hour_of_day(episode.times) / 24
    y = CELL_HEIGHT * np.minimum(glucose, CELL_TOP_MGDL) / CELL_TOP_MGDL - weeks[day]
    low, high = CELL_HEIGHT * TARGET_MGDL / CELL_TOP_MGDL

    def curve(keep: NDArray[np.bool_], colour: str, width: float) -> Spec:
        rows = np.flatnonzero(keep)
        breaks = np.flatnonzero((np.diff(rows) > 1) | (np.diff(day[rows]) != 0)) + 1
        return line(np.insert(x[rows], breaks, np.nan), np.insert(y[rows], breaks, np.nan), colour, width)

    titles, tips = [], []
    for number, date in enumerate(days):
        read = figures(glucose[day == number])
        titles.append(spelled(date, "%d %b") + (f" <b>{read.percents[2]:.0f}%</b>" if read else ""))
        about = f"{read.percents[2]:.0f}% in range. Click to open." if read else "No readings"
        tips.append(f"{spelled(date, '%A %d %B')}<br>{about}")
    traces = [
        tipped(bars(weekdays, CELL_WIDTH, 0.94, tint(ORIGINAL, 0.08), -weeks), tips),
        bars(weekdays, CELL_WIDTH, high - low, TARGET, low - weeks),
        curve(~np.isnan(glucose), ORIGINAL, 1.2),
        curve(glucose > HIGH_MGDL, RULED, 2.4),
        curve(glucose < LOW_MGDL, DANGER, 3),
        words(weekdays, 0.8 - weeks, titles, "middle right"),
    ]
    return figure(
        "Each day's glucose, with its time in range",
        traces,
        xaxis={"range": [0, 7], "side": "top"} | ticks(np.arange(7) + CELL_WIDTH / 2, WEEKDAYS),
        yaxis={"range": [-weeks[-1], 1]},
        height=WEEK_PX * int(weeks[-1] + 1) + 20,
        margin=margin(0, 0, 20, 0),
        minreducedwidth=600,
        hovermode="closest",
    )
