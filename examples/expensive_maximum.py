"""Find the maximum of an expensive function from five noisy measurements, a step at a time.

    python examples/expensive_maximum.py [FOLDER]

The figures go in FOLDER, by default ./figures. Sampling needs `pip install 'kriglet[mcmc]'`.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import kriglet as kg

X = np.array([0.0, 8, 15, 20, 35])
Y = np.array([0.135, 0.28, -0.70, -1.01, -0.35])
GRID = np.linspace(0, 40, 161)
PEAK = np.pi**2 / 4
GP = kg.GP(kg.RBF(lengthscale=2, amplitude=1), noise=0.2, mean=0)
ROUNDS = 30


def hidden(x):
    return 1.1 * np.sin(np.sqrt(x))


def least_squares(folder):
    """Guess the form of the curve. The right guess does well, and a wrong one knows nothing."""
    trends = {
        "sin(√x)": kg.Trend(basis=lambda x: np.sin(np.sqrt(x))),
        "a cubic": kg.Trend(degree=3),
    }
    figure, (data, *axes) = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
    data.plot(GRID, hidden(GRID), "--", color="#D55E00")
    data.plot(X, Y, "o", color="black")
    data.set(title="Five measurements", xlabel="x", ylabel="y")
    for ax, (name, trend) in zip(axes, trends.items(), strict=True):
        model = kg.fit(X, Y, gp=kg.GP(kernel=None, mean=trend))
        kg.plot.posterior(model, GRID, truth=hidden, observed=False, draws=0, ax=ax)
        ax.set_title(f"Least squares on {name}")
        low, high = model.predict([PEAK]).interval(0.95)
        print(f"Least squares on {name}: {low[0]:.3f} to {high[0]:.3f} at the true peak")
    figure.savefig(folder / "1-least-squares.png")


def priors(folder):
    """Assume only that the curve is smooth: points close together have similar values."""
    figure, (rough, smooth) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
    noise = kg.GP(kg.White(amplitude=1), mean=0)
    kg.plot.prior(noise, np.arange(16), draws=1, ax=rough)
    kg.plot.prior(GP, np.linspace(0, 9, 91), draws=5, ax=smooth)
    rough.set_title("Independent noise")
    smooth.set_title("A squared-exponential kernel")
    figure.savefig(folder / "2-priors.png")


def sampling(folder):
    """Sample the posterior by NUTS, as f = L·η. Only the η of the five inputs leave their prior."""
    draws = kg.mcmc(X, Y, gp=GP, at=GRID, latent=True, chains=4, draws=1000, seed=0, cores=1)
    print(f"\n{draws.summary().loc['eta[0]':'eta[7]'].round(2).to_string()}\n")
    kg.plot.draws(draws, truth=hidden).savefig(folder / "3-draws.png")
    return draws["f"]


def next_point(folder, draws):
    """Measure next where the expected gain over the best so far is largest."""
    model, improvement = GP.condition(X, Y), kg.ExpectedImprovement()
    for method, belief in (("from the draws", draws), ("in closed form", model.predict(GRID))):
        score = improvement(belief, Y.max())
        print(f"Expected improvement {method}: {score.max():.4f} at x = {GRID[score.argmax()]:.2f}")
    kg.plot.acquisition(model, GRID, truth=hidden).savefig(folder / "4-next-point.png")


def repeat(folder):
    """Measure there, take the result in, and ask again."""
    rng, model = np.random.default_rng(0), GP.condition(X, Y)
    for _ in range(ROUNDS):
        x = GRID[kg.ExpectedImprovement()(model.predict(GRID), model.y.max()).argmax()]
        model = model.update([x], [hidden(x) + rng.normal(0, 0.1)])
    print("\nMeasured at:", *(f"{x:g}" for x in model.x[len(X) :, 0]))
    found = GRID[model.predict(GRID).mean.argmax()]
    print(f"The peak after {ROUNDS} more measurements: x = {found:.2f}. The truth is {PEAK:.2f}.")
    kg.plot.posterior(model, GRID, truth=hidden, observed=False).savefig(folder / "5-settled.png")


def in_one_call(folder):
    """A study does all of that, and learns the kernel's settings and the noise as it goes."""
    rng = np.random.default_rng(0)
    study = kg.maximize(lambda x: hidden(x) + rng.normal(0, 0.1), {"x": (0, 40)}, budget=30, seed=0)
    print(f"\nkg.maximize, from nothing, in 30 measurements:\n{study.best}")
    kg.plot.progress(study).savefig(folder / "6-progress.png")


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    least_squares(folder)
    priors(folder)
    next_point(folder, sampling(folder))
    repeat(folder)
    in_one_call(folder)
    plt.close("all")
    print(f"\nThe figures are in {folder}.")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "figures"))
