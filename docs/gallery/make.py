"""Draw the gallery of docs/plots.md from simulated data: python docs/gallery/make.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import kriglet as kg

SPACE = {
    "temperature (°C)": (20, 120),
    "catalyst (mol%)": kg.Real(0.1, 10, log=True),
    "time (h)": (1, 12),
    "solvent": ["water", "ethanol", "THF"],
}


def reaction(params, rng):
    heat, catalyst, time, solvent = params.values()
    conversion = 1 - np.exp(-0.3 * time * catalyst**0.6 * np.exp((heat - 70) / 40))
    survival = np.exp(-(((heat - 65) / 55) ** 2) - 0.25 * np.log(catalyst / 2) ** 2 / 2)
    share = {"water": 0.6, "ethanol": 0.95, "THF": 0.8}[solvent]
    cost = 4 + 1.5 * catalyst + time * heat / 120
    return {"yield (%)": 100 * conversion * survival * share + rng.normal(0, 2), "cost (€)": cost}


def campaign(runs, **plan):
    rng, study = np.random.default_rng(0), kg.Study(SPACE, maximize="yield (%)", seed=0, **plan)
    for number in range(runs):
        trial = study.ask()
        if number in (6, 17):
            study.fail(trial, "precipitated")
        else:
            study.tell(trial, reaction(trial.params, rng))
    study.ask_batch(2)
    return study


def visitors(rng):
    day = np.arange(3 * 365)
    seasons = 60 * np.sin(2 * np.pi * (day - 100) / 365.25)
    weekends = 45 * (day % 7 >= 5)
    count = 300 + 0.12 * day + seasons + weekends + rng.normal(0, 12, len(day))
    return kg.fit({"date": np.datetime64("2024-01-01") + day, "visitors": count}, target="visitors")


def survey(rng):
    east, north = rng.uniform(0, 900, 90), rng.uniform(0, 700, 90)
    depth = 12 + 4 * np.sin(east / 170 + north / 400) * np.cos(north / 160)
    table = {"easting": east, "northing": north, "depth (m)": depth + rng.normal(0, 0.2, 90)}
    return kg.fit(table, target="depth (m)")


def figures():
    rng = np.random.default_rng(0)
    gp = kg.GP(kg.Matern52(lengthscale=1.6, amplitude=1), noise=0.08, mean=0)
    x = np.array([0.4, 1.6, 2.3, 4.1, 4.8, 8.2, 9.5])
    model = gp.condition(x, np.sin(x) + 0.06 * x + rng.normal(0, 0.08, len(x)))
    study = campaign(32)
    yield "prior", kg.plot.prior(gp, np.linspace(0, 10, 200))
    yield "posterior", kg.plot.posterior(model)
    yield "draws", kg.plot.draws(model)
    yield "acquisition", kg.plot.acquisition(model)
    yield "contour", kg.plot.contour(survey(rng))
    yield "components", kg.plot.components(visitors(rng))
    yield "diagnostics", kg.plot.diagnostics(study)
    yield "effects", kg.plot.effects(study)
    yield "importance", kg.plot.importance(study)
    yield "progress", kg.plot.progress(study)
    yield "pareto", kg.plot.pareto(campaign(40, minimize="cost (€)"))


def main(folder):
    for name, figure in figures():
        figure.savefig(folder / f"{name}.png", dpi=100, metadata={"Software": None})
        plt.close(figure)


if __name__ == "__main__":
    main(Path(__file__).parent)
