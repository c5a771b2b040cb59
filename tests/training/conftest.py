import time

import pytest


@pytest.fixture
def until():
    def wait(condition):
        for _ in range(2400):
            if condition():
                return
            time.sleep(0.05)
        pytest.fail("it never happened")

    return wait
