from .columns import Columns as Columns
from .columns import UnknownTable as UnknownTable
from .dates import AmbiguousDates as AmbiguousDates
from .grouping import recordings_in as recordings_in
from .loading import load as load
from .sources import File as File
from .sources import Source as Source
