"""Whatever a file holds, `load` gives a recording or an InputError; past the limits it refuses."""

import gzip
import io
import os
import re
from contextlib import suppress
from functools import partial

import h5py
import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import exports
from otherwise.engine import File, InputError, load
from otherwise.engine.readers import Columns, limits, minari
from tests.readers.test_lander_files import FLAT, FORMS
from tests.readers.test_tables import simulated

DIARY = exports.diary(1)[88:94]
SAMPLES = {export.__name__: export(DIARY) for export in exports.PUMPS + exports.PENS} | FORMS
SAMPLES["simglucose"] = [File("sim.csv", simulated([0.02] * 4).to_csv().encode())]
ODD = [
    *(
        b"",
        b"0",
        b"-1",
        b"1e308",
        b"NaN",
        b"null",
        b"true",
        b"[]",
        b"{}",
        b'"',
        b"\n",
        b",",
        b"9" * 30,
        b"\xff",
    ),
    *(b"0001-01-01", b"9999-12-31T23:59:59Z", b"31/02/2025", b"Low", b"Infinity", b'"\\ud800"', "٣".encode()),
]


@st.composite
def damaged(draw, files):
    """The files, with a few words of one replaced, or its end cut off."""
    which = draw(st.integers(0, len(files) - 1))
    pieces = re.split(rb"([\w.:/-]+)", files[which].content)
    for _ in range(draw(st.integers(1, 3))):
        place = draw(st.integers(0, len(pieces) - 1)) | 1
        pieces[place : place + 1] = [draw(st.sampled_from(ODD) | st.binary(max_size=4))]
    end = draw(st.none() | st.none() | st.integers(0, len(pieces)))
    return [*files[:which], File("damaged", b"".join(pieces[:end])), *files[which + 1 :]]


@pytest.mark.parametrize("sample", SAMPLES)
@settings(max_examples=10)
@given(data=st.data())
def test_damaged_files_give_a_recording_or_a_message(sample, data):
    with suppress(InputError):
        for episode in load(*data.draw(damaged(SAMPLES[sample]))).episodes:
            assert episode.steps > 0
            if episode.world == "glucose":
                assert not (episode.doses_u_per_min < 0).any()
                assert len(episode.sensor_mgdl) == len(episode.carbs_g) == episode.steps


@given(
    st.sampled_from([b"", b"PK\x03\x04", b"\x1f\x8b", b"\x89HDF\r\n\x1a\n", b"[{"]),
    st.binary() | st.text().map(str.encode),
)
def test_noise_is_refused(start, rest):
    with pytest.raises(InputError, match="noise"):
        load(File("noise", start + rest))


def test_load_takes_what_is_natural(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9\x1b.csv")
    DIARY.to_csv(path, index=False)
    with path.open() as text, path.open("rb") as binary:
        lists = ([path], (str(path),), tmp_path.iterdir())
        for source in (*lists, os.fsencode(path), text, binary, DIARY, DIARY.set_index("time")):
            assert load(source).receipt.totals["bolus_u"] == DIARY.bolus_u.sum()
    assert load(path).episode().name == "caf%E9%1B.csv"


@pytest.mark.parametrize(
    "call",
    [
        *(
            partial(load, source)
            for source in (None, 3, 2.5, [], [None], {}, "", "a\0b", "\ud800", b"a,b\n1,2")
        ),
        partial(load, np.zeros(3)),
        partial(load, DIARY, day_first="yes"),
        partial(load, DIARY, columns=["time"]),
        partial(load, DIARY, columns={"table": {"time": "time"}}),
        partial(load, DIARY, columns={"other": Columns("time")}),
        partial(Columns, 0),
        partial(File, "name", "text"),
    ],
)
def test_a_wrong_call_is_an_input_error_that_can_be_printed(call):
    with pytest.raises(InputError) as error:
        call()
    assert str(error.value).isprintable()


def test_a_symlink_loop_is_refused(tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    with pytest.raises(InputError, match="loop: cannot be read"):
        load(tmp_path / "loop")


def far_corner():
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(content)
    return content.getvalue()


def packed_arrays(megabytes):
    content = io.BytesIO()
    np.savez_compressed(content, **FLAT, frames=np.zeros(megabytes * limits.MEGABYTE, np.uint8))
    return content.getvalue()


def dataset(**observations):
    content = io.BytesIO()
    with h5py.File(content, "w") as data:
        group = data.create_group("episode_0")
        group.update(actions=np.zeros((3, 2)), rewards=np.zeros(3))
        group.create_dataset("observations", dtype="f4", **observations)
    return content.getvalue()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"1" * 5 * limits.MEGABYTE, "at most 4 MB"),
        (lambda: gzip.compress(b"1" * 5 * limits.MEGABYTE), "at most 4 MB"),
        (lambda: exports.zipped({"a": b"1" * 5 * limits.MEGABYTE}), "at most 4 MB"),
        (lambda: exports.zipped({name: packed_arrays(3) for name in "ab"}), "at most 4 MB"),
        (lambda: exports.zipped({str(n): b"" for n in range(limits.FILES + 1)}), "2,000 files"),
        (lambda: b"1" + b"\n" * (limits.TABLE_ROWS + 1), "3,000,000 rows"),
        (lambda: b"1\n" * 99_999 + b"1," * limits.LINE_CHARACTERS, "1,000,000 characters"),
        (lambda: b"[" * 100_000, "nested too deeply"),
        (far_corner, "cells"),
        (lambda: dataset(shape=(10**10, 8)), "2,000,000 steps"),
    ],
)
def test_past_a_limit_the_file_is_refused(make, message, monkeypatch):
    monkeypatch.setattr(limits, "BYTES", 4 * limits.MEGABYTE)
    with pytest.raises(InputError, match=message):
        load(File("large", make()))


def test_an_archive_is_not_counted_on_top_of_what_it_holds(monkeypatch):
    noise = np.random.default_rng(0).bytes(3 * limits.MEGABYTE)
    archive = exports.zipped({"log.csv": SAMPLES["plain"][0].content, "photo.jpg": noise})
    monkeypatch.setattr(limits, "BYTES", 4 * limits.MEGABYTE)
    assert load(File("x", archive)).episode().steps == len(DIARY)


def test_a_dataset_that_hangs_the_hdf5_library_is_refused(monkeypatch):
    monkeypatch.setattr(minari, "PATIENCE_S", 2)
    content = bytearray(FORMS["minari"][0].content)
    heap = content.index(b"GCOL")
    content[heap + 16 : heap + 32] = bytes(16)  # a free block of no length, which the library walks for ever
    with pytest.raises(InputError, match="damaged"):
        load(File("x", bytes(content)))


def test_a_dataset_cannot_make_the_reader_open_another_file(tmp_path):
    other = tmp_path / "other"
    other.write_bytes(bytes(96))
    with pytest.raises(InputError):
        load(File("x", dataset(shape=(3, 8), external=[(str(other), 0, 96)])))
