"""Remakes the samples that come from the virtual clinic: two weeks each on pens, a pump and a closed loop."""

from dataclasses import replace

from clinic.cohorts import Visitor
from clinic.physiology import Model
from clinic.pumps import Device

from otherwise.engine.files import ASSETS

SAMPLES = {
    "pens": Visitor(True, Model.PADOVA, Device.PENS, 0),
    "pump": Visitor(True, Model.HOVORKA, Device.PUMP, 2),
    "closed-loop": Visitor(True, Model.HOVORKA, Device.PROJECTING, 0),
}

if __name__ == "__main__":
    for name, visitor in SAMPLES.items():
        life = replace(visitor.person(), step_min=5).live(14, visitor.seed)
        (ASSETS / "samples" / "glucose" / f"{name}.csv").write_text(life.table())
        print(name, life.outcome())
