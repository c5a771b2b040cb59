import shutil
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from otherwise.engine import InputError, audit, load, review
from otherwise.engine.auditing import auditing
from otherwise.engine.auditing.findings import ranked
from otherwise.engine.auditing.journal import read_people
from otherwise.engine.files import ASSETS

WEEK = 7 * 288


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """Ann's weeks can be reviewed. Bob has readings alone, a tenth of them low."""
    folder, out = tmp_path_factory.mktemp("clinic"), tmp_path_factory.mktemp("out")
    shutil.copy(ASSETS / "samples" / "glucose" / "two-weeks.csv", folder / "ann.csv")
    times = pd.date_range("2026-01-01", periods=WEEK + 4, freq="5min")
    readings = np.where(np.arange(len(times)) % 200 < 20, 60, 120) + np.arange(len(times)) % 5
    pd.DataFrame({"time": times, "glucose_mgdl": readings}).to_csv(folder / "bob.csv", index=False)
    with patch.object(auditing, "CLINIC", 1):
        assert audit(folder, out=out, workers=1).num_rows == 0
    return folder, out, 100 * (readings < 70).mean()


def test_people_are_ranked_by_their_lows_and_by_their_reviews(clinic):
    folder, out, bobs_lows = clinic
    (said, tables, _), anns = ranked(read_people(out)), review(load(folder / "ann.csv"))
    lowest, gaining = (tables[title].iloc[0] for title in ("Most often low", "Most to gain"))
    assert "bob" in lowest["Person"] and lowest["Low, %"] == round(bobs_lows, 1)
    assert "ann" in gaining["Person"] and gaining["Review's gain"] == round(anns.gain, 2) > 0
    recurring = tables["Causes that recur"].set_index("Cause")["Lows and highs"].to_dict()
    assert recurring == {count.cause.capitalize(): len(count.cases) for count in anns.causes.counts}
    assert said.endswith("1 could not be reviewed.") and said in (out / "overview.html").read_text()


def test_a_ranking_is_not_replaced_by_another_source(clinic):
    with pytest.raises(InputError, match="holds the audit of other files"):
        audit(ASSETS / "samples" / "glucose" / "child.csv", out=clinic[1])


def test_a_row_opens_that_persons_page(page, clinic):
    page.goto("/audit")
    page.get_by_label("Folder for the results", exact=True).fill(str(clinic[1]))
    page.get_by_role("button", name="Open finished results").click()
    expect(page.locator(".say.answer")).to_contain_text("of 2 people are low")
    rows = page.locator(".rows tbody tr").filter(visible=True)
    expect(rows.first).to_contain_text("bob")
    page.get_by_role("button", name="Review's gain").click()
    expect(rows.first).to_contain_text("ann")
    rows.first.press("ArrowDown")
    page.keyboard.press("Enter")
    page.wait_for_url("**/glucose*")
    expect(page.locator(".st-key-in-force")).to_contain_text("bob")
