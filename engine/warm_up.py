"""Running every kernel once, so that none is compiled or loaded while a user waits."""

from functools import cache

from otherwise.engine.worlds import BUILT_IN, world_named


@cache
def warm_up() -> None:
    for name in BUILT_IN:
        world_named(name).warm_up.run()
