import json
import subprocess
import sys
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otherwise.engine import File, InputError, explain, load, load_policy, reopen, save, verify
from otherwise.engine.files import ASSETS
from otherwise.engine.saved import to_bytes

FIRST_FORMAT = Path(__file__).parent.parent / "formats" / "1"
SAMPLES = {"glucose": "child.csv", "lander": "crash.csv"}


@pytest.mark.parametrize("world", SAMPLES)
def test_an_explanation_reopens_whole(world, tmp_path):
    explanation = explain(load(ASSETS / "samples" / world / SAMPLES[world]), max_edits=3).choose(0)
    save(explanation, tmp_path / "saved.json")
    again = reopen(tmp_path / "saved.json")
    assert to_bytes(again) == to_bytes(explanation)
    assert again.answer is again.frontier[0]
    assert again.choose(-1).to_json() == explanation.choose(-1).to_json()
    for field in fields(explanation.episode):
        np.testing.assert_array_equal(
            getattr(again.episode, field.name), getattr(explanation.episode, field.name)
        )


@pytest.mark.parametrize("world", SAMPLES)
def test_the_first_formats_still_open(world):
    path = FIRST_FORMAT / f"{world}.json"
    saved, explanation = json.loads(path.read_text()), reopen(path)
    assert {
        key: explanation.to_json()[key] for key in saved.keys() - {"reopen", "format"}
    }.items() <= saved.items()
    assert verify(explanation) < 0.01
    # It was made by this policy alone, so the same answer shows that the policy still sees what it saw.
    again = explain(
        explanation.episode, explanation.window, policy_only=True, policy=load_policy(FIRST_FORMAT / world)
    )
    assert again.gain == pytest.approx(saved["gain"], rel=0.01)


def test_verify_notices_a_changed_trace(command, tmp_path):
    saved = json.loads((FIRST_FORMAT / "glucose.json").read_text())
    saved["counterfactual"]["glucose"][-3] += 5
    (path := tmp_path / "changed.json").write_text(json.dumps(saved))
    assert command("verify", path)["largest_difference"] == pytest.approx(5, abs=0.01)


def test_a_newer_format_is_named_as_such():
    with pytest.raises(InputError, match="newer Otherwise"):
        reopen(File("next.json", b'{"format": 2}'))


@settings(max_examples=60)
@given(st.data())
@pytest.mark.parametrize("world", SAMPLES)
def test_a_damaged_explanation_opens_or_gets_a_clear_error(world, data):
    saved = holder = json.loads((FIRST_FORMAT / f"{world}.json").read_text())
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (holder[key] and isinstance(holder[key], dict | list) and data.draw(st.integers(0, 4))):
            break
        holder = holder[key]
    holder[key] = data.draw(st.sampled_from([None, -1, 10**9, "text", [], [[1]], {}]))
    with suppress(InputError):
        assert reopen(File("damaged.json", json.dumps(saved).encode())).to_json()["world"] == world


def test_a_kill_while_saving_leaves_the_old_file(tmp_path):
    (path := tmp_path / "kept.json").write_text("old")
    dying = f"""
import os, pathlib
from otherwise.engine.files import write_atomically
def half(self, content):
    self.write_text("ne")
    os._exit(9)
pathlib.Path.write_bytes = half
write_atomically(pathlib.Path({str(path)!r}), b"new")
"""
    assert subprocess.run([sys.executable, "-c", dying]).returncode == 9
    assert path.read_text() == "old"
