import numpy as np
import pytest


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
