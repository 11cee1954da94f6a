"""How soon the command starts, and how long Ctrl-C may have to wait."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

import bird


@pytest.fixture(scope="module")
def folder(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("command")
    table = bird.read_table(data("adult"), max_rows=1000)
    bird.write_table(table, folder / "real.csv")
    bird.Synthesizer(["chain", "arf"], random_state=0).fit(table).save(folder / "model.bird")
    return folder


@pytest.mark.benchmark(group="start-up")
@pytest.mark.parametrize("line", ["--help", "sample model.bird -n 1000 -o out.csv", "evaluate real.csv real.csv"])
def test_command(benchmark, folder, line):
    command = [sys.executable, "-m", "bird", *line.split()]
    benchmark.pedantic(subprocess.run, (command,), {"cwd": folder, "check": True, "capture_output": True}, rounds=5)


@contextmanager
def waits_for_signals():
    """Gives a list of the CPU seconds between signals that were handled, each with the place that ended the wait."""
    waits, last = [], time.thread_time()

    def handle(number, frame):
        nonlocal last
        waits.append((round(time.thread_time() - last, 2), f"{frame.f_code.co_filename}:{frame.f_lineno}"))
        last = time.thread_time()

    before = signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        yield waits
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@pytest.mark.benchmark(group="whole job, with the longest waits for Ctrl-C")
@pytest.mark.parametrize("name", ["flights", "miniboone"])
def test_interrupts(benchmark, data, tmp_path, name):
    def job():
        model = bird.Synthesizer(random_state=0).fit(data(name))
        bird.write_table(rows := model.sample(), tmp_path / "rows.parquet")
        bird.evaluate(bird.read_table(data(name)), rows)

    with waits_for_signals() as waits:
        benchmark.pedantic(job, rounds=1)
    benchmark.extra_info["longest waits"] = longest = sorted(waits, reverse=True)[:3]
    assert longest[0][0] < 1, longest
