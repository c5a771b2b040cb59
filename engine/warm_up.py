"""Running every kernel once, so that none is compiled or loaded while a user waits."""

from functools import cache

from otherwise.engine.worlds import WORLDS, world_named


@cache
def warm_up() -> None:
    for name in WORLDS:
        world_named(name).warm_up.run()
