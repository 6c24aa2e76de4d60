import signal

import numpy as np
import pytest

# A shell's background jobs ignore Ctrl-C, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def finite_differences():
    """The gradient of a function of an array, by central differences."""

    def gradient(function, at, step=1e-6):
        result = np.zeros(at.shape)
        for index in np.ndindex(at.shape):
            nudge = np.zeros(at.shape)
            nudge[index] = step
            result[index] = (function(at + nudge) - function(at - nudge)) / (2 * step)
        return result

    return gradient
