from .errors import InputError as InputError
from .readers import File as File
from .readers import load as load
