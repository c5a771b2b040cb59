"""A word to whoever waits while a kernel is compiled, which happens once after installing."""

import typer
from numba.core import event

from otherwise.engine.stopwatch import PREPARING


class _Announcer(event.Listener):
    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            typer.echo(f"{PREPARING}.", err=True)

    def on_end(self, _: event.Event) -> None:
        pass


def announce_compiling() -> None:
    event.register("numba:compile", _Announcer())
