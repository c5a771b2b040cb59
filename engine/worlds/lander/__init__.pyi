from .episode import LanderEpisode as LanderEpisode
from .readers.registration import READERS as READERS
