"""The lander's readers, as `load` asks them."""

from otherwise.engine.readers.registration import Readers
from otherwise.engine.worlds.lander.readers import flights, numpy_archive, table

READERS = Readers(files=[numpy_archive.read], sheets=[table.read], datasets=[flights.read_dataset])
