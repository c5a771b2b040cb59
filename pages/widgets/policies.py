"""The counterfactual policies that were trained on the Train page."""

from pathlib import Path

from otherwise.engine.counterfactual.library import saved_policies
from otherwise.engine.counterfactual.policy import FILE, Policy, load_policy
from otherwise.engine.errors import InputError
from otherwise.pages.widgets.memory import kept


def policy_named(world: str, name: str | None) -> Policy | None:
    """None for the shipped one."""
    if name is None:
        return None
    if name not in (saved := saved_policies(world)):
        raise InputError(
            f'This question names the policy "{name}", which is not on the Train page. Remove it above.'
        )
    return opened(saved[name])


def opened(folder: Path) -> Policy:
    """The same object on every rerun, for as long as its file is unchanged."""
    versions = [path.stat().st_mtime_ns for path in folder.glob(FILE)]
    return kept(f"policy.{folder}", versions, lambda: load_policy(folder))
