from .dates import AmbiguousDates as AmbiguousDates
from .glucose.plain import Columns as Columns
from .glucose.plain import UnknownTable as UnknownTable
from .grouping import recordings_in as recordings_in
from .loading import load as load
from .sources import File as File
from .sources import Source as Source
