"""kg.mcmc beside CmdStan, on the programs in benchmarks/stan. Needs cmdstanpy and $CMDSTAN.

python benchmarks/sampling.py [--only worked 100 400 poisson] [--long] [--cpu-time]

Stan's programs are compiled once, into --build, and that is not timed. Neither are kriglet's
imports or the start of its worker. Both sides get the same chains, warm-up and draws, and the
warm-up is timed. Effective draws are the least bulk ESS among the hyperparameters.
The last two cases have short chains unless --long, so their ratios are rough.
"""

import argparse
import logging
import os
import shutil
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from harness import print_table, verdict

import kriglet as kg
from kriglet.regression.sampling import extra

KERNEL = kg.RBF(amplitude=kg.HalfNormal(2), lengthscale=kg.InverseGamma(5, 5))
# (chains, warm-up, draws). Stan takes minutes for the long form of the last two.
SHORT = {"100": (4, 250, 1000), "400": (2, 100, 200), "poisson": (2, 150, 200)}
LONG = (4, 250, 1000)


class Bench:
    def __init__(self, options):
        self.options = options

    def timed(self, work):
        def now():
            return sum(os.times()[2:4]) + time.process_time()

        clock = now if self.options.cpu_time else time.perf_counter
        start = clock()
        result = work()
        return clock() - start, result

    def stan(self, name, data, **settings):
        from cmdstanpy import CmdStanModel

        source = Path(__file__).parent / "stan" / f"{name}.stan"
        self.options.build.mkdir(exist_ok=True)
        program = CmdStanModel(
            stan_file=shutil.copy2(source, self.options.build), stanc_options={"O1": True}
        )
        return self.timed(lambda: program.sample(data, seed=1, show_progress=False, **settings))

    def worked_example(self):
        x, y = np.array([0.0, 8, 15, 20, 35]), np.array([0.135, 0.28, -0.70, -1.01, -0.35])
        grid = np.arange(0, 40.1, 0.25)
        gp = kg.GP(kg.RBF(lengthscale=2, amplitude=1), noise=0.2, mean=0)
        data = {"n": 5, "all": 5 + len(grid), "x": np.append(x, grid), "y": y}
        theirs = min(self.stan("fixed", data, chains=4)[0] for _ in range(3))
        cores = 1 if self.options.cpu_time else None
        for latent in (False, True):

            def draw(latent=latent):
                return kg.mcmc(x, y, gp=gp, at=grid, latent=latent, seed=0, cores=cores)["f"]

            ours = min(self.timed(draw)[0] for _ in range(3))
            goal = ("", "") if latent else ("30×", verdict(theirs / ours >= 30))
            yield "latent=True" if latent else "exact", theirs, ours, f"{theirs / ours:.1f}×", *goal

    def hyperparameters(self, case):
        counts = case == "poisson"
        n, rng = 100 if counts else int(case), np.random.default_rng(0)
        x = rng.uniform(0, 10, n)
        f = np.sin(x) + 0.5 * np.cos(2.3 * x)
        y = rng.poisson(np.exp(1.5 + f)) if counts else f + 0.3 * rng.standard_normal(n)
        rest = {"likelihood": kg.Poisson()} if counts else {"noise": kg.HalfNormal(1)}
        names = ["amplitude", "lengthscale", *["noise"] * (not counts)]
        chains, warmup, draws = LONG if self.options.long else SHORT[case]
        title = f"Poisson, n = {n}" if counts else f"normal noise, n = {n}"

        def rate(seconds, values):
            ess = extra.load("arviz").ess
            return min(ess(values(name).reshape(chains, draws)) for name in names) / seconds

        def ours(cores):
            gp, size = kg.GP(KERNEL, mean=0, **rest), {"warmup": warmup, "draws": draws}

            def draw():
                result = kg.mcmc(x, y, gp=gp, chains=chains, seed=0, cores=cores, **size)
                return {name: result[name] for name in [*names, *["f"] * counts]}  # as Stan keeps

            seconds, result = self.timed(draw)
            return rate(seconds, result.get), result

        size = {"chains": chains, "iter_warmup": warmup, "iter_sampling": draws}
        program = "poisson" if counts else "marginal"
        seconds, fit = self.stan(program, {"n": n, "x": x, "y": y}, parallel_chains=1, **size)
        theirs, (one, result) = rate(seconds, fit.stan_variable), ours(1)
        gap = max(
            abs(result[name].mean() - fit.stan_variable(name).mean()) / result[name].std()
            for name in names
        )
        goal = 1 if counts else 3
        ratio = f"{one / theirs:.1f}× Stan"
        yield title, 1, theirs, one, ratio, f"{goal}×", verdict(one >= goal * theirs), gap
        if not (counts or self.options.cpu_time):
            two = ours(2)[0]
            yield (
                title,
                2,
                "",
                two,
                f"{two / one:.2f}× one core",
                "1.8×",
                verdict(two >= 1.8 * one),
                "",
            )


def warm_up(cores):
    """Long enough for a worker to finish its imports."""
    x = np.linspace(0, 10, 20)
    kg.mcmc(x, np.sin(x) + 0.1 * np.cos(50 * x), seed=0, cores=cores)


def main():
    cases = ["worked", *SHORT]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=cases, default=cases)
    parser.add_argument("--long", action="store_true", help="4 chains of 1,000 in every case")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; one core")
    parser.add_argument("--build", type=Path, default=Path(tempfile.gettempdir(), "kriglet-stan"))
    options = parser.parse_args()
    logging.getLogger("cmdstanpy").disabled = True
    warnings.simplefilter("ignore", kg.KrigletWarning)  # the short chains have few effective draws
    bench = Bench(options)
    warm_up(1 if options.cpu_time else 2)
    if "worked" in options.only:
        header = "4,000 draws of the worked example", "Stan, s", "kriglet, s", "faster by"
        print_table([*header, "target", "verdict"], bench.worked_example())
    if chosen := [case for case in options.only if case in SHORT]:
        header = "effective draws a second", "cores", "Stan", "kriglet", "ratio", "target"
        rows = (row for case in chosen for row in bench.hyperparameters(case))
        print_table([*header, "verdict", "largest gap of the means, in sds"], rows)


if __name__ == "__main__":
    main()
