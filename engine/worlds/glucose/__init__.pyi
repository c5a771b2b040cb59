from .episode import GlucoseEpisode as GlucoseEpisode
from .readers.registration import READERS as READERS
