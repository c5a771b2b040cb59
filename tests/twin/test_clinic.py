"""The virtual clinic, which judges the twin, has to be right itself."""

import numpy as np
import pytest
from clinic.cohorts import Visitor, visitors
from clinic.diary import DAY, HOUR
from clinic.physiology import Model
from clinic.pumps import Device


@pytest.mark.parametrize("device", [Device.PENS, Device.PROJECTING, Device.PID])
def test_the_same_plan_is_lived_the_same_way(device):
    life = Visitor(True, Model.HOVORKA, device, 0).person().live(2, 0)
    for plan in (life.plan, life.unreacting()):
        again = life.otherwise(plan, DAY + 7 * HOUR, 3 * DAY)["glucose"]
        assert again == pytest.approx(life.record["glucose"][DAY + 7 * HOUR : 3 * DAY], abs=1e-6)


def test_a_closed_loop_holds_back_part_of_a_larger_bolus():
    life = Visitor(True, Model.PADOVA, Device.PROJECTING, 0).person().live(2, 0)
    start, plan = DAY + int(life.plan["meal_u"][DAY : 2 * DAY].argmax()), life.plan.copy()
    plan["bolus_scale"][start] = 1.3
    lived, before = life.otherwise(plan, start, start + 8 * HOUR), life.record[start : start + 8 * HOUR]
    assert lived["basal_u_per_h"].sum() < before["basal_u_per_h"].sum() - 1
    assert np.min(lived["glucose"] - before["glucose"]) < 0


def test_nobody_held_out_is_tuned_on():
    tuning, reported = visitors(2, tuning=True), visitors(2)
    assert not {v.model for v in tuning} & {Model.SORENSEN}
    assert not {v.device for v in tuning} & {Device.ZONE_MPC}
    assert not {v.seed for v in tuning} & {v.seed for v in reported}
