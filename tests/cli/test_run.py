import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import kriglet as kg
from kriglet.cli import main
from kriglet.study.command import Command

LINE = ["--minimize", "loss", "--param", "x=0..1", "--seed", "0"]
# Starts a child in a session of its own and another whose parent leaves, and notes both.
FAMILY = """if True:
    import subprocess, sys, time, os  # {x}
    nap = [sys.executable, "-Sc", "import time; time.sleep(600)"]
    child = subprocess.Popen(nap, start_new_session=True)
    start = "import subprocess as s; print(s.Popen(%r, stdout=s.DEVNULL).pid)" % nap
    orphan = int(subprocess.check_output([sys.executable, "-Sc", start]))
    with open("noting", "w") as file:
        print(os.getpid(), child.pid, orphan, file=file)
    os.rename("noting", "pids")
    time.sleep(600)"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="uses signals and process groups")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(flags, program, *arguments):
    return main(["run", "study.db", *flags, "--", sys.executable, "-Sc", program, *arguments])


def trials():
    return kg.Study.open("study.db").trials


def soon(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def family_is_gone():
    for pid in map(int, Path("pids").read_text().split()):
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                return False
    return True


def test_it_optimises_a_program_and_resumes_without_flags(capsys):
    program = "print('epoch 1'); print(9); print(({x} - 0.3) ** 2); print('bye')"
    assert run([*LINE, "--budget", "4"], program) == 0
    assert capsys.readouterr().out.startswith("number,x,loss")
    assert run(["--budget", "10", "--json"], program) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["best"]["params"]["x"] == pytest.approx(0.3, abs=0.02)
    unbroken = kg.minimize(lambda x: (x - 0.3) ** 2, {"x": (0, 1)}, budget=10, seed=0)
    assert [t.params for t in trials()] == [t.params for t in unbroken.trials]
    assert Path("study.db-output/9.out").read_text().startswith("epoch 1")


def test_labels_stay_text_and_other_braces_stay():
    labels = ["$(touch hit); `x` *", "{trial} \\1"]
    program = """if True:
        import json, os, sys
        print(json.dumps({"loss": 1, "seen": sys.argv[1], "device": os.environ["DEVICE"]}))"""
    flags = ["--minimize", "loss", "--param", f"c={','.join(labels)}", "--env", "DEVICE=g{worker}"]
    assert run([*flags, "--budget", "2", "--workers", "2"], program, "<{c}>{other}{}") == 0
    assert {t.results["seen"] for t in trials()} == {f"<{c}>{{other}}{{}}" for c in labels}
    assert {t.results["device"] for t in trials()} == {"g0", "g1"}


def test_failures_are_recorded_with_their_tail(capsys):
    program = """if True:
        import sys  # {x}
        print(["1", "1", "no number", "nan"][{trial}])
        sys.exit("out of memory\\x1b[2J" if {trial} == 1 else 0)"""
    assert run([*LINE, "--budget", "4"], program) == 0
    assert [trial.state for trial in trials()] == ["done", "failed", "failed", "failed"]
    said = capsys.readouterr().err
    assert all(words in said for words in ("status 1", "out of memory", "printed no number"))
    assert "\x1b" not in said


def test_a_program_that_always_fails_stops_the_run(capsys):
    assert run([*LINE, "--budget", "50"], "import missing_module  # {x}") == 2
    assert len(trials()) == 5
    assert "--keep-going" in capsys.readouterr().err


def test_a_program_that_cannot_start_stops_the_run_at_once(capsys):
    assert main(["run", "study.db", *LINE, "--budget", "2", "--", "./missing", "{x}"]) == 2
    assert "Cannot start './missing'" in capsys.readouterr().err
    assert run(["--budget", "2"], "print({x})") == 0
    assert [trial.state for trial in trials()] == ["done", "done"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([*LINE, "--param", "depth=1..5", "--budget", "2"], "never uses 'depth'"),
        ([*LINE, "--param", "trial=1..5", "--budget", "2"], "Rename"),
        (LINE, "when to stop"),
        (["--budget", "2"], "give --param"),
        ([*LINE, "--budget", "2", "--timeout", "soon"], "--timeout"),
        ([*LINE, "--time-limit", "soon"], "--time-limit"),
        ([*LINE, "--budget", "2", "--workers", "0"], "--workers"),
    ],
)
def test_a_mistake_makes_no_file(flags, message, capsys):
    assert run(flags, "print({x})") == 2
    assert message in capsys.readouterr().err
    assert not list(Path().iterdir())


def test_several_goals_print_the_front(capsys):
    flags = [*LINE, "--maximize", "gain", "--budget", "3", "--json"]
    assert run(flags, """print('{"loss": {x}, "gain": {x}}')""") == 0
    assert len(json.loads(capsys.readouterr().out)["pareto"]) == 3


def test_several_goals_stop_at_named_values():
    flags = [*LINE, "--maximize", "gain", "--budget", "9", "--stop-at", "gain=1"]
    assert run(flags, """print('{"loss": {x}, "gain": {trial}}')""") == 0
    assert len(trials()) == 2


def test_an_outage_is_an_error(capsys):
    assert run([*LINE, "--budget", "50"], "print({x} / ({trial} < 2))") == 2
    assert "stopped working" in capsys.readouterr().err


@posix
def test_a_killed_kriglet_takes_the_whole_tree_with_it():
    arguments = ["run", "study.db", *LINE, "--budget", "3", "--", sys.executable, "-Sc", FAMILY]
    with subprocess.Popen([sys.executable, "-m", "kriglet", *arguments]) as process:
        assert soon(Path("pids").exists)
        process.kill()
    assert soon(family_is_gone)


@posix
def test_a_program_left_on_a_cluster_ends_when_its_trial_starts_again():
    left = Command([sys.executable, "-Sc", FAMILY], Path("output"))
    again = Command([sys.executable, "-Sc", "print(1)"], Path("output"), results=["loss"])
    with ThreadPoolExecutor(1) as worker:
        try:
            worker.submit(left, trial=0, worker=0)
            assert soon(Path("pids").exists)
            assert again(trial=0, worker=0) == 1
            assert soon(family_is_gone)
        finally:
            left.end_all()
            again.end_all()


@posix
def test_a_timeout_ends_the_whole_tree(monkeypatch):
    def wait(process, timeout=None, wait=subprocess.Popen.wait):
        assert soon(Path("pids").exists)
        return wait(process, timeout)

    monkeypatch.setattr(subprocess.Popen, "wait", wait)
    assert run([*LINE, "--budget", "1", "--timeout", "0.05"], FAMILY) == 0
    assert "timeout" in trials()[0].reason
    assert soon(family_is_gone)


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_an_interrupt_ends_the_whole_tree_and_fails_nothing(name):
    def with_ctrl_c():  # a test run in the background starts with it ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    arguments = ["run", "study.db", *LINE, "--budget", "3", "--", sys.executable, "-Sc", FAMILY]
    with subprocess.Popen(
        [sys.executable, "-m", "kriglet", *arguments], preexec_fn=with_ctrl_c
    ) as p:
        assert soon(Path("pids").exists)
        assert [trial.state for trial in trials()] == ["pending"]
        p.send_signal(getattr(signal, name))
    assert p.returncode == 130
    assert soon(family_is_gone)
    assert [trial.state for trial in trials()] == ["pending"]
