from .episode import GlucoseEpisode as GlucoseEpisode
