import shutil

import pytest

from otherwise.engine.files import ASSETS


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    """Twelve patient-days, a flight, and a file that is neither."""
    folder = tmp_path_factory.mktemp("fleet")
    for copy in range(4):
        for name in ("child", "late-bolus", "night-low"):
            shutil.copy(ASSETS / "samples" / "glucose" / f"{name}.csv", folder / f"{name}-{copy}.csv")
    shutil.copy(ASSETS / "samples" / "lander" / "hard-landing.csv", folder)
    (folder / "![x](notes).csv").write_text("shopping\nmilk\n")
    return folder
