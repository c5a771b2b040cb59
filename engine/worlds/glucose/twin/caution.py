"""The remedy for a twin that underrates insulin.

People dose when they eat and when they are high. Where much of either goes unlogged, a fit sees insulin
followed by little fall and concludes that it does little, and a search would then add far too much. So the
more glucose a log leaves unexplained, the more the fit is held to the 1800 rule.
"""

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.twin.dynamics import course
from otherwise.engine.worlds.glucose.twin.estimator import ACTION_MIN
from otherwise.engine.worlds.glucose.twin.log import Log
from otherwise.engine.worlds.glucose.twin.prior import Belief
from otherwise.engine.worlds.glucose.twin.traits import BODY, TRAITS, at_rest

_TIDY_FLUX, _MESSY_FLUX = 0.4, 1.0  # spreads of unexplained glucose, mg/kg/min
_TIDY_UNFED, _MESSY_UNFED = 0.4, 0.7  # shares of bolus insulin with no logged meal
# The peak drop at rest over the rule's figure: the least for a tidy log and for a messy one, and the most.
_LEAST_TIDY, _LEAST_MESSY, _MOST = 0.15, 1.0, 1.3
_RULE_SPREAD = 0.08
_NUDGE = 1e-3


def doubt(log: Log, flux_spread: float) -> float:
    """0 for a log that explains its glucose and its boluses, up to 1 for one that does not."""
    by_flux = np.interp(flux_spread, (_TIDY_FLUX, _MESSY_FLUX), (0, 1))
    unfed = log.unfed_bolus_u.sum() / max(log.bolus_u.sum(), 1.0)
    return float(max(by_flux, np.interp(unfed, (_TIDY_UNFED, _MESSY_UNFED), (0, 1))))


def trust(doubt: float) -> float:
    """The weight of the readings against the prior: a messy log counts for a fifth of its length."""
    return 1 / (1 + 4 * doubt)


def held_to_rule(belief: Belief, log: Log, traits: Array, doubt: float) -> Belief:
    """Pulls the peak drop from one unit at rest into its credible range, linearised about `traits`."""
    lanes = traits + _NUDGE * np.eye(1 + len(BODY), len(TRAITS), -1)
    parameters, states = at_rest(lanes, log.basal_u_per_min)
    doses = np.full((log.ticks(ACTION_MIN), len(lanes)), log.basal_u_per_min)
    doses[0] += 1 / log.tick_min
    sensed, _ = course(states, parameters, np.zeros(len(doses)), doses, log.tick_min)
    drops = np.log(sensed[0] - sensed.min(axis=0))
    slope = np.pad(drops[1:] - drops[0], (0, len(TRAITS) - len(BODY))) / _NUDGE
    least = _LEAST_TIDY + doubt * (_LEAST_MESSY - _LEAST_TIDY)
    believed = drops[0] + slope @ (belief.mean - traits)
    credible = np.clip(believed, *np.log(np.array([least, _MOST]) * log.rule_mgdl_per_u))
    if credible == believed:
        return belief
    return belief.seeing(slope, credible - drops[0] + slope @ traits, _RULE_SPREAD)
