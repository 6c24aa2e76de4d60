"""Accuracy, calibration and time of `kg.fit` on public tables, beside BoTorch, GPy, scikit-learn.

    python benchmarks/real_tables.py DATA [--splits 5] [--sets yacht,energy] [--peer-file FILE]

DATA holds NAME.csv, with the result in the last column, and splits/NAME.csv where there are
standard splits. Sets under 400 rows are scored ten-fold instead. NAME_distinct is a set without
its copied rows, which would otherwise fall on both sides of a split.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from gp_peers import PEERS
from harness import print_table, timed, verdict
from scipy import stats

import kriglet as kg

SETS = (
    "yacht,energy,concrete,airfoil,wine_red,wine_red_distinct,mcycle,meuse_xy,meuse,power_plant,"
    "kin8nm"
)
COLUMNS = {"meuse_xy": ["x", "y", "zinc"], "meuse": ["x", "y", "elev", "dist", "zinc"]}
MOST_ROWS = 2000


def splits(folder, name, count):
    file = f"{name.removesuffix('_xy').removesuffix('_distinct')}.csv"
    frame = pd.read_csv(folder / file)
    table = frame[COLUMNS.get(name, frame.columns)].to_numpy(float)
    used = (frame.drop_duplicates() if name.endswith("_distinct") else frame).index.to_numpy()
    standard = folder / "splits" / file
    folds = np.array_split(np.random.default_rng(0).permutation(len(table)), 10)
    if len(table) >= 400 and standard.exists():
        folds = [rows.to_numpy() for _, rows in pd.read_csv(standard).groupby("split").test_row]
    for i, test in enumerate(folds if len(table) < 400 else folds[:count]):
        train = np.random.default_rng(i).permutation(np.setdiff1d(used, test))[:MOST_ROWS]
        test = test[np.isin(test, used)]
        yield table[train, :-1], table[train, -1], table[test, :-1], table[test, -1]


def record(seconds, y, mean, log_density, cdf):
    inside = [np.mean(np.abs(cdf - 0.5) <= level / 2) for level in (0.95, 0.5)]
    values = seconds, len(y), np.mean((y - mean) ** 2), -np.mean(log_density), *inside
    return dict(zip(("seconds", "rows", "mse", "nld", "c95", "c50"), values, strict=True))


def ours(x, y, x_test, y_test, gp=None):
    seconds, p = timed(lambda: kg.fit(x, y, gp=gp).predict(x_test))
    return record(seconds, y_test, p.mean, p.log_density(y_test), p.cdf(y_test))


def theirs(peer, x, y, x_test, y_test):
    seconds, (mean, sd) = timed(lambda: peer(x, y, x_test))
    normal = stats.norm(mean, sd)
    return record(seconds, y_test, mean, normal.logpdf(y_test), normal.cdf(y_test))


def measure(options):
    kept, chosen = options.peer_file, options.peers.split(",")
    known = json.loads(kept.read_text()) if kept and kept.exists() else {}
    x = np.random.default_rng(0).random((20, 3))
    for fit in (ours, *(partial(theirs, PEERS[who]) for who in chosen)):
        fit(x, x[:, 0], x, x[:, 0])  # imports are not timed
    for name in options.sets.split(","):
        parts = list(splits(options.data, name, options.splits))
        on_file = [w for w in PEERS if all(f"{name} {i} {w}" in known for i in range(len(parts)))]
        for i, split in enumerate(parts):
            yield {"set": name, "who": "default", **ours(*split)}
            yield {"set": name, "who": "Matérn", **ours(*split, kg.GP(kg.Matern52()))}
            for who in {*chosen, *on_file}:
                if (key := f"{name} {i} {who}") not in known:
                    known[key] = theirs(PEERS[who], *split)
                    if kept:
                        kept.write_text(json.dumps(known))
                yield {"set": name, "who": who, **known[key]}


def report(runs):
    totals = runs.groupby(["set", "who"], sort=False)
    table = totals[["mse", "nld", "c95", "c50"]].mean().join(totals[["seconds", "rows"]].sum())
    table["rmse"] = table.mse**0.5
    peers = table[table.index.isin(PEERS, level="who")].groupby("set", sort=False).min()
    plain, default = (table.xs(who, level="who") for who in ("Matérn", "default"))

    print_table(
        ["plain Matérn", "seconds", "fastest peer", "times faster", "RMSE", "best peer's RMSE"],
        (
            [name, own.seconds, peer.seconds, peer.seconds / own.seconds, own.rmse, peer.rmse]
            for (name, own), peer in zip(plain.iterrows(), peers.itertuples(), strict=True)
        ),
    )

    def covers(own):
        return all(
            abs(share - level) <= band + 2 * (level * (1 - level) / own.rows) ** 0.5
            for share, level, band in ((own.c95, 0.95, 0.02), (own.c50, 0.5, 0.04))
        )

    print_table(
        ["default", "seconds", "RMSE", "peer", "−log density", "peer", "95%", "50%", "coverage"],
        (
            [
                name,
                own.seconds,
                own.rmse,
                peer.rmse,
                own.nld,
                peer.nld,
                own.c95,
                own.c50,
                verdict(covers(own)),
            ]
            for (name, own), peer in zip(default.iterrows(), peers.itertuples(), strict=True)
        ),
    )
    gain, ratio = peers.nld - default.nld, default.rmse / peers.rmse
    speed = peers.seconds.sum() / default.seconds.sum()
    print_table(
        ["default against the best peer", "measured", "target", ""],
        [
            ["log density gained, mean", gain.mean(), "0.2", verdict(gain.mean() >= 0.2)],
            ["log density gained, least", gain.min(), "-0.05", verdict(gain.min() >= -0.05)],
            ["RMSE ratio, mean", ratio.mean(), "1", verdict(ratio.mean() < 1)],
            ["RMSE ratio, worst", ratio.max(), "1.03", verdict(ratio.max() <= 1.03)],
            ["times faster, all sets", speed, "4", verdict(speed >= 4)],
        ],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--sets", default=SETS)
    parser.add_argument("--peers", default=",".join(PEERS), help="the peers to run")
    parser.add_argument("--peer-file", type=Path, help="keeps the peers' results between runs")
    report(pd.DataFrame(measure(parser.parse_args())))
