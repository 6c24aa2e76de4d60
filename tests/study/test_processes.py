"""Real processes: killed, crowded onto one file, and on a cluster."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster

import kriglet as kg
from kriglet.cli import main

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "unattended.py"


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, encoding="utf-8")


@pytest.fixture(scope="module")
def cluster():
    # The scheduler's HTTP routes get a free port too, as its usual one may be taken.
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        yield cluster


def test_kills_lose_and_double_nothing():
    finished = python(BENCHMARK, "--only", "kills", "--kills", "12")
    assert "0 lost and 0 doubled; 0 failures to open" in finished.stdout, finished.stderr
    assert "of 0 told" not in finished.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="forks, to start eight at one moment")
def test_eight_processes_create_and_share_one_file(tmp_path):
    script = """if True:
        import multiprocessing, sys
        from kriglet import Study
        def five(_):
            study = Study({"x": (0, 1), "z": (0, 1)}, minimize="y", path=sys.argv[1])
            return [study.tell(t := study.ask(), t.params["x"]).number for _ in range(5)]
        with multiprocessing.get_context("fork").Pool(8) as pool:
            print(sorted(sum(pool.map(five, range(8), chunksize=1), [])))"""
    finished = python("-c", script, tmp_path / "study.db")
    assert finished.stdout.strip() == str(list(range(40))), finished.stderr
    assert kg.Study.open(tmp_path / "study.db").counts["done"] == 40


def test_workers_do_not_outlive_a_killed_coordinator(tmp_path):
    script = """if True:
        import os, psutil, time, kriglet as kg
        def objective(x):
            print(os.getpid(), flush=True)
            psutil.Process(coordinator).kill()
            time.sleep(600)
        coordinator = os.getpid()
        kg.minimize(objective, {"x": (0, 1)}, budget=1, workers=2)"""
    # This returns once the worker, too, has let go of the pipe.
    worker = int(python("-c", script).stdout)
    with suppress(psutil.NoSuchProcess):
        while psutil.Process(worker).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.01)


def test_a_dask_worker_killed_midway_costs_no_trial(cluster, tmp_path):
    died = tmp_path / "died"

    def objective(x, trial):
        if trial == 3 and not died.exists():
            died.touch()
            psutil.Process().kill()
        return {"value": (x - 0.3) ** 2, "pid": os.getpid()}

    with Client(cluster) as client:
        settings = {"executor": client.get_executor(), "workers": 2, "path": tmp_path / "study.db"}
        study = kg.minimize(objective, {"x": (0, 1)}, budget=10, seed=0, **settings)
    assert died.exists()
    assert [trial.state for trial in study.trials] == ["done"] * 10
    assert os.getpid() not in {trial.results["pid"] for trial in study.trials}


def test_a_command_runs_on_dask_and_is_timed_out_there(cluster, tmp_path, capsys):
    program = "import time; time.sleep(600 * ({trial} == 1)); print({x})"
    flags = ["--minimize", "y", "--param", "x=0..1", "--budget", "3", "--timeout", "2", "--json"]
    command = ["--dask", cluster.scheduler_address, "--", sys.executable, "-Sc", program]
    assert main(["run", str(tmp_path / "study.db"), *flags, *command]) == 0
    assert json.loads(capsys.readouterr().out)["counts"]["done"] == 2
    assert "timeout" in kg.Study.open(tmp_path / "study.db").trials[1].reason
