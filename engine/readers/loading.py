"""`load`: offers each file to the readers, and joins what they return."""

from otherwise.engine.episode import Recording
from otherwise.engine.errors import InputError
from otherwise.engine.readers.glucose import simglucose
from otherwise.engine.readers.lander import table as lander_table
from otherwise.engine.readers.sheet import read_sheets
from otherwise.engine.readers.sources import Source, gather


def load(*sources: Source, day_first: bool | None = None) -> Recording:
    """Read files, folders or uploads as one recording."""
    for file, _ in gather(sources):
        for sheet in read_sheets(file):
            for reader in (simglucose, lander_table):
                if recording := reader.read(sheet, day_first):
                    return recording
        raise InputError(f"{file.name}: is in no format that Otherwise reads.")
    raise InputError("No file was given.")
