"""The player's markup, style and script. The script is one module, since nothing may be fetched."""

from pathlib import Path


def _read(*names: str) -> str:
    return "\n".join(Path(__file__).with_name(name).read_text("utf-8") for name in names)


HTML = _read("player.html")
CSS = _read("player.css")
JS = _read("surface.js", "stage.js", "charts.js", "player.js")
