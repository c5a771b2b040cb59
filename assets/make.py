"""`make assets`: remakes every shipped agent, policy, sample and picture from fixed seeds."""

import make_clinic
import make_glucose
import make_gym
import make_lander
import make_showcase

from otherwise.engine import train
from otherwise.engine.files import ASSETS
from otherwise.engine.worlds import BUILT_IN

if __name__ == "__main__":
    for maker in (make_glucose, make_lander, make_gym, make_clinic):
        print(f"Agents and samples: {maker.__name__}", flush=True)
        maker.make()
    for world in BUILT_IN:
        print(f"The {world} policy", flush=True)
        train(world).save(ASSETS / "policies" / world)
    make_showcase.make()
