"""A plain closed loop, to which a recording can be handed over. Its wearer's boluses stay as recorded."""

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.simulator import Controller
from otherwise.engine.worlds.glucose.actions import BASAL, SIGNALS
from otherwise.engine.worlds.glucose.imputed import Imputed
from otherwise.engine.worlds.glucose.reactions.signals import ON_BOARD, staged

TARGET_MGDL, SUSPEND_MGDL, AHEAD_MIN = 120, 80, 30
MOST = 3  # times the usual basal
_GLUCOSE, _TREND = (list(SIGNALS).index(name) for name in ("glucose", "trend"))


def closed_loop(imputed: Imputed) -> Controller:
    """It sets the basal by glucose half an hour ahead, and raises it only beyond the boluses on board."""
    usual, on_board_u = imputed.usual_basal_u_per_h, staged(imputed.bolus_u, imputed.step_min) @ ON_BOARD
    u_per_mgdl = 2 * 24 * usual / 1800  # the 1800 rule, for a basal that is half of the day's insulin

    def act(step: int, seen: Array) -> Array:
        ahead = seen[:, _GLUCOSE] + AHEAD_MIN * seen[:, _TREND]
        needed_u = (ahead - TARGET_MGDL) * u_per_mgdl
        rate = usual + np.maximum(needed_u - on_board_u[step], np.minimum(needed_u, 0))
        actions = np.tile(imputed.actions[step], (len(seen), 1))
        actions[:, BASAL] = rate.clip(0, MOST * usual) * (ahead >= SUSPEND_MGDL)
        return actions

    return act
