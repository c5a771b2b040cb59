"""How much a recording may hold. Past these, reading stops at once."""

MEGABYTE = 2**20

BYTES = 200 * MEGABYTE  # of all the files of a recording together, once unpacked
SIEVED_BYTES = 8_192 * MEGABYTE  # of a file of which only some records are kept
FILES = 2_000
TABLE_ROWS = 3_000_000  # 100 people for 90 days
ROWS = 2_000_000  # objects of JSON, or steps of a dataset
PEOPLE = 1_000  # of a table
EPISODES = 20_000
CELLS = 40_000_000
PARSED_CELLS = 10_000_000  # of a workbook or JSON, which are held as Python objects
COLUMNS = 1_000  # further ones are not looked at
LINE_CHARACTERS = 1_000_000
DAYS = 3_660  # from the first glucose reading to the last
