import json
import subprocess
import sys
from contextlib import suppress
from dataclasses import fields
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.browser import COMMAND
from otherwise.engine import File, InputError, explain, load, load_policy, reopen, save, verify
from otherwise.engine.files import ASSETS
from otherwise.engine.saved import to_bytes
from otherwise.engine.showing import verdict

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
    stored = saved.keys() - {"reopen", "format", "better"}  # that verdict is drawn from the arms
    assert {key: explanation.to_json()[key] for key in stored} == {key: saved[key] for key in stored}
    assert verify(explanation) < 0.01
    # It was made by this policy alone, so the same answer shows that the policy still sees what it saw.
    policy, settings = load_policy(FIRST_FORMAT / world), explanation.question.settings
    again = explain(explanation.episode, explanation.window, policy_only=True, policy=policy, **settings)
    assert again.gain == pytest.approx(saved["gain"], rel=0.01)


def test_a_newer_format_is_named_as_such():
    with pytest.raises(InputError, match="newer Otherwise"):
        reopen(File("next.json", b'{"format": 3}'))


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


@pytest.mark.parametrize("world", SAMPLES)
@pytest.mark.parametrize("arm", ["original", "counterfactual"])
def test_a_file_with_any_wrong_or_missing_value_fails(world, arm):
    whole = (FIRST_FORMAT / f"{world}.json").read_text()
    assert verdict(reopen(File("whole.json", whole.encode()))).passed
    for name, wrong in product(json.loads(whole)[arm], (lambda value: value + 0.5, lambda value: None)):
        saved = json.loads(whole)
        if arm == "original" and name == "sensor":
            continue  # the recording's own noise, which no simulator draws again
        holder, key = saved[arm][name], 20
        if isinstance(holder[key], list):
            holder, key = holder[key], 0
        holder[key] = wrong(holder[key])
        with suppress(InputError):
            assert not verdict(reopen(File("wrong.json", json.dumps(saved).encode()))).passed, name


def test_verify_exits_1_for_a_wrong_file(tmp_path):
    saved = json.loads((FIRST_FORMAT / "glucose.json").read_text())
    saved["counterfactual"]["glucose"][-3] += 117
    (path := tmp_path / "changed.json").write_text(json.dumps(saved))
    done = subprocess.run([COMMAND, "verify", path, "--json"], capture_output=True)
    assert done.returncode == 1
    assert json.loads(done.stdout) == {"largest_difference": pytest.approx(117, abs=0.01), "passed": False}


@pytest.mark.parametrize("world", SAMPLES)
def test_the_second_format_still_opens_whole(world):
    path = FIRST_FORMAT.with_name("2") / f"{world}.json"
    saved, explanation = json.loads(path.read_text()), reopen(path)
    again = json.loads(to_bytes(explanation))
    for key in ("gain", "distance", "frontier", "original", "counterfactual"):
        assert again[key] == saved[key]
    for key in ("question", "pins", "receipt", "view", "chosen"):
        assert again["reopen"][key] == saved["reopen"][key]
    assert verdict(explanation).passed
