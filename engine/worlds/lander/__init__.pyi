from .episode import LanderEpisode as LanderEpisode
