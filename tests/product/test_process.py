"""Signals, forks, threads and other libraries: bird as a guest in someone's process."""

import builtins
import io
import os
import signal
import subprocess
import sys
import threading
import time
from itertools import permutations
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal
from threadpoolctl import threadpool_info, threadpool_limits

import bird
from bird import _core, threads
from bird.mixture.fitting import Fit
from product.common import Independent, needs_torch, python, quick

COMMAND = [sys.executable, "-m", "bird"]
ENDLESS = ["sample", "model.bird", "-n", "9000000000", "-o"]


@pytest.mark.parametrize("stage", ["clustering", "racing", "refining", "weighing", "criticising", "refitting"])
def test_ctrl_c_in_any_stage_leaves_the_earlier_model(table, monkeypatch, stage):
    model = quick().fit(table)
    before, enter = model.sample(20, random_state=0), Fit._stage

    def interrupting(fit, name):
        if name == stage:
            signal.raise_signal(signal.SIGINT)
        return enter(fit, name)

    monkeypatch.setattr(Fit, "_stage", interrupting)
    monkeypatch.setattr("bird.mixture.fitting.CRITIC_PEOPLE", 0)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(generators=["gmm", Independent]).fit(table[["age", "weight"]])
    assert_frame_equal(model.sample(20, random_state=0), before)


def test_ctrl_c_in_a_generator_is_not_taken_for_its_failure(table):
    class Interrupted(Independent):
        def train(self, rows, budget):
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        quick([Interrupted, "gmm"]).fit(table)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["term", "kill"])
def test_a_signal_while_writing_leaves_the_earlier_file(folder, number):
    Path("out.csv").write_text("earlier")
    with subprocess.Popen([*COMMAND, *ENDLESS, "out.csv"], stderr=subprocess.PIPE) as process:
        while process.poll() is None and not any(path.stat().st_size for path in folder.glob("*.part")):
            time.sleep(0.02)
        process.send_signal(number)
        assert process.stderr.read() == b""
    assert Path("out.csv").read_text() == "earlier"
    if number == signal.SIGTERM:
        assert process.returncode == 143 and not list(folder.glob("*.part"))


def test_a_closed_pipe_ends_the_command_quietly(folder):
    with subprocess.Popen([*COMMAND, *ENDLESS, "-"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"id,age")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet", "out.xlsx", "out.bird"])
def test_a_write_that_runs_out_of_room_leaves_the_earlier_file(run, folder, monkeypatch, name):
    class Full(io.FileIO):
        def write(self, data):
            if self.tell() + len(data) > 200:
                raise OSError(28, "No space left on device")
            return super().write(data)

    Path(name).write_text("earlier")
    before, open_file = set(folder.iterdir()), Path.open
    monkeypatch.setattr(Path, "open", lambda path, *a, **k: Full(path, "x") if "xb" in a else open_file(path, *a, **k))
    line = "fit real.csv --generators gmm --clusters 1" if name == "out.bird" else "sample model.bird"
    message = run(f"{line} -o {name}", code=1).err
    assert "No space left" in message and message.count("\n") == 1
    assert Path(name).read_text() == "earlier" and set(folder.iterdir()) == before


def test_a_containers_quota_bounds_the_threads(table, monkeypatch):
    quota, exists, open_file, seen = "/sys/fs/cgroup/cpu.max", os.path.exists, open, []
    monkeypatch.setattr(os.path, "exists", lambda path: path == quota or exists(path))
    monkeypatch.setattr(
        builtins, "open", lambda path, *a, **k: io.StringIO("1000 1000") if path == quota else open_file(path, *a, **k)
    )

    class Watching(Independent):
        def sample(self, n, seed):
            seen.append(_core.thread_count())
            return super().sample(n, seed)

    with threadpool_limits(8, "openmp"):
        quick(Watching).fit(table).sample(5)
        assert set(seen) == {1} and _core.thread_count() == 8


def test_calls_that_overlap_restore_the_blas_threads():
    is_inside, may_leave = threading.Event(), threading.Event()

    def outlast():
        with threads.limited(1):
            is_inside.set()
            may_leave.wait()

    with threadpool_limits(2, "blas"):
        before, other = threadpool_info(), threading.Thread(target=outlast)
        with threads.limited(1):
            other.start()
            is_inside.wait()
            during = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
        may_leave.set()
        other.join()
        assert during == {1} and threadpool_info() == before


def test_fits_in_forked_and_joblib_workers_agree_with_their_parents(folder):
    script = """
import multiprocessing, joblib, numpy as np, bird
table = np.random.default_rng(0).normal(size=(1200, 3))

def job():
    rows = bird.Synthesizer("gmm", n_clusters=2, n_jobs=2, random_state=0).fit(table).sample()
    return rows.tolist(), bird.evaluate(table, rows).to_dict()

first = job()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(job).get(60) == first)
print(joblib.Parallel(2)([joblib.delayed(job)()]) == [first])
"""
    assert python(script, env=os.environ | {"OMP_NUM_THREADS": "2"}).split() == ["True", "True"]


GUEST = """
import logging, multiprocessing, os, random, signal, sys, time, warnings
import numpy as np, pandas as pd, threadpoolctl

def state():
    torch = sys.modules["torch"]
    return repr([
        random.getstate(), np.random.get_state(), torch.get_rng_state().tolist(), torch.get_num_threads(),
        torch.is_grad_enabled(), np.geterr(), warnings.filters, dict(os.environ), logging.root.handlers,
        signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM), os.getcwd(),
        {pool["num_threads"] for pool in threadpoolctl.threadpool_info()},
    ]).split(", ")

for name in sys.argv[1:]:
    before = state() if name == sys.argv[-1] == "bird.synthesizer" else None
    __import__(name)
before = before or state()
import bird
table = pd.read_csv("real.csv")
fit = lambda: bird.Synthesizer(["tvae", "chain"], n_clusters=2, n_jobs=2, max_time=None, preset=SHORT).fit(table)
SHORT = bird.mixture.recipe.Recipe(seconds=0.3)
model = fit()
print(model.history_["failures"], len(model.sample()), [pair for pair in zip(before, state()) if len({*pair}) > 1][:5])
child = multiprocessing.get_context("fork").Process(target=fit, daemon=True)
child.start()
child.join(60)
print(child.exitcode)
"""
ORDERS = list(permutations(["torch", "sklearn.cluster", "bird.synthesizer"]))


@needs_torch
@pytest.mark.parametrize("order", [ORDERS[0], *(pytest.param(o, marks=pytest.mark.slow) for o in ORDERS[1:])], ids=str)
def test_any_import_order_fits_and_forks_and_changes_nothing(folder, order):
    places = dict.fromkeys(["HOME", "TMPDIR"], str(folder))
    printed = python(GUEST, *order, env=os.environ | places | {"OMP_NUM_THREADS": "2"})
    assert printed.splitlines() == ["[] 300 []", "0"]
    assert {path.name for path in folder.iterdir()} == {"real.csv", "model.bird"}


@needs_torch
@pytest.mark.slow
def test_one_job_keeps_every_library_on_one_thread(folder):
    script = """
import time, bird, bird.mixture.recipe, numpy as np, pandas as pd
pd.DataFrame(np.random.default_rng(0).normal(size=(8000, 6)).round(2)).add_prefix("x").to_parquet("large.parquet")
model = bird.Synthesizer(["tvae", "chain"], n_clusters=2, n_jobs=1, preset=bird.mixture.recipe.Recipe(seconds=0.4))
time.sleep(0.5)  # BLAS spins for a moment once loaded
own, total = time.thread_time(), time.process_time()
model.fit("large.parquet").sample(20_000)
print((time.thread_time() - own) / (time.process_time() - total))
"""
    assert float(python(script, env=os.environ | {"OMP_NUM_THREADS": "4", "OMP_WAIT_POLICY": "active"})) > 0.98


def test_sampling_writes_nothing(folder):
    before = set(folder.iterdir())
    assert len(bird.load("model.bird").sample(5)) == 5 and set(folder.iterdir()) == before
