"""The templates of reports, which extend `base.html`. Every value is escaped."""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader


@cache
def templates(package: str) -> Environment:
    """Those that lie in a package's folder."""
    loader = ChoiceLoader([PackageLoader(package, "."), PackageLoader(__package__, ".")])
    return Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
