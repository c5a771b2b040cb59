"""Who comes to the clinic. Designs are compared on the tuning cohort; figures come from the reported one."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from .people import CAN_BE_SENSITIVE, Person, draw_person
from .physiology import Model
from .pumps import Device

MODELS = (Model.PADOVA, Model.HOVORKA, Model.KANDERIAN, Model.SORENSEN)
DEVICES = (Device.PENS, Device.PUMP, Device.PROJECTING, Device.PID, Device.MICROBOLUS, Device.ZONE_MPC)


@dataclass(frozen=True)
class Visitor:
    """Of each group, every fourth is a child and, where the model has them, every fifth is sensitive."""

    tuning: bool
    model: Model
    device: Device
    number: int

    @property
    def held_out(self) -> bool:
        return self.model == Model.SORENSEN or self.device == Device.ZONE_MPC

    @property
    def child(self) -> bool:
        return self.number % 4 == 3

    @property
    def sensitive(self) -> bool:
        return self.number % 5 == 4 and self.model in CAN_BE_SENSITIVE

    @property
    def seed(self) -> int:
        return int(
            np.ravel_multi_index((self.number, self.model, self.device, self.tuning), (10**4, 10, 10, 2))
        )

    def person(self) -> Person:
        rng = np.random.default_rng([self.seed, 1])
        return draw_person(rng, self.model, self.device, self.child, self.sensitive)


def visitors(each: int, tuning: bool = False) -> list[Visitor]:
    """`each` people of every physiology on every device. The tuning cohort has none that are held out."""
    everyone = [
        Visitor(tuning, model, device, n) for n, model, device in product(range(each), MODELS, DEVICES)
    ]
    return [visitor for visitor in everyone if not (tuning and visitor.held_out)]
