"""Fitting and sampling on a Dask cluster of worker processes on loopback."""

import datetime
import os
import signal
import socket
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import bird
from bird.generators.gmm import GaussianMixture
from bird.mixture.recipe import Recipe
from bird.model.source import PAGE_ROWS
from product.common import patients, quick

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

N = 2 * PAGE_ROWS + 10


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    # LocalCluster gives up for good on a killed worker that is not back within 15 seconds, as on a loaded machine.
    # Once both are gone, Dask waits for ever.
    settings = {"distributed.worker.profile.enabled": False, "distributed.deploy.lost-worker-timeout": "1h"}
    with (
        dask.config.set(settings),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


class Deadly(GaussianMixture):
    """Kills the first worker on which a chosen method runs, once `fuse` exists."""

    name = "deadly"

    def __init__(self, fuse, method):
        super().__init__()
        self.fuse, self.method, self.home = fuse, method, os.getpid()

    def train(self, rows, budget):
        self._blow("train")
        return super().train(rows, budget)

    def sample(self, n, seed):
        self._blow("sample")
        return super().sample(n, seed)

    def _blow(self, method):
        if method == self.method and os.getpid() != self.home:
            try:
                self.fuse.unlink()
            except FileNotFoundError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("whole_table", [True, False], ids=["default", "em"])
def test_a_cluster_fits_the_model_that_one_machine_does(client, table, tmp_path, whole_table):
    recipe = Recipe(whole_table=whole_table, n_rounds=2)
    model = bird.Synthesizer(n_clusters=2, preset=recipe, random_state=0)
    model.fit(table).save(tmp_path / "here")
    with distributed.get_task_stream(client) as tasks:
        model.fit(table, client=client).save(tmp_path / "there")
    assert (tmp_path / "here").read_bytes() == (tmp_path / "there").read_bytes()
    assert len(tasks.data) >= (3 if whole_table else 6)


def test_a_dask_frame_and_its_parquet_folder_give_the_model_of_the_same_rows(client, tmp_path, monkeypatch):
    monkeypatch.setattr("bird.model.settings.ROW_LIMITS", (400, 400))
    frame = dd.from_pandas(patients(1500), npartitions=7)
    frame.to_parquet(tmp_path / "parts")
    expected = quick().fit(frame.compute()).sample()
    assert_frame_equal(quick().fit(frame, client=client).sample(), expected)
    assert_frame_equal(quick().fit(frame).sample(), expected)
    assert_frame_equal(
        quick().fit(tmp_path / "parts", client=client).sample().convert_dtypes(),
        expected.convert_dtypes(),
        check_dtype=False,
    )
    unknown_levels = frame.astype({"ward": "category"})
    assert quick().fit(unknown_levels, client=client).sample(5).ward.dtype == "category"


def test_a_cluster_samples_the_rows_that_one_machine_does(client, table, tmp_path):
    days = [datetime.date(2020, 1, 1 + k % 28) for k in range(len(table))]
    model = quick("chain").fit(table.assign(day=days, ward=table.ward.astype("category")))
    request = {"where": {"age": (45, 70)}, "shares": {"ward": {"east": 0.5, "west": 0.5}}, "random_state": 1}
    expected, frame = model.sample(N, **request), model.sample(N, client=client, **request)
    assert frame.npartitions == 3 and frame.dtypes.equals(expected.dtypes)
    assert_frame_equal(frame.compute(), expected)
    assert_frame_equal(frame.loc[PAGE_ROWS - 1 : PAGE_ROWS].compute(), expected.loc[PAGE_ROWS - 1 : PAGE_ROWS])
    assert_frame_equal(pd.concat(model.sample_batches(N, 50_000, client=client, **request)), expected)
    assert model.sample(0, client=client).compute().shape == (0, 7)


def test_the_command_writes_one_file_or_a_folder_of_parts(client, run, folder):
    line = f"synth real.csv -n {N} --generators gmm --clusters 1 --seed 0"
    remote = f"{line} --scheduler {client.scheduler.address}"
    run(f"{line} -o here.parquet")
    run(f"{remote} -o there.parquet")
    run(f"{remote} -o parts")
    assert Path("here.parquet").read_bytes() == Path("there.parquet").read_bytes()
    assert sorted(path.name for path in Path("parts").iterdir()) == [f"part-{k}.parquet" for k in range(3)]
    assert_frame_equal(bird.read_table("parts"), bird.read_table("here.parquet"))
    assert "exists already" in run(f"{remote} -o parts", code=1).err and not list(folder.glob("*.part"))


def test_a_scheduler_that_does_not_answer_is_one_line(run):
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        message = run(f"sample model.bird -o out.csv --scheduler {address}", code=1).err
    assert address in message and message.count("\n") == 1


def test_a_worker_killed_while_training_changes_nothing(client, table, tmp_path):
    (fuse := tmp_path / "fuse").touch()
    model = quick(Deadly(fuse, "train"), n_clusters=2)
    expected = model.fit(table).sample()
    assert_frame_equal(model.fit(table, client=client).sample(), expected)
    assert not fuse.exists()


def test_a_worker_killed_while_sampling_loses_and_doubles_no_row(client, table, tmp_path):
    (fuse := tmp_path / "fuse").touch()
    model = quick(Deadly(fuse, "sample")).fit(table)
    model.sample(N, random_state=0, client=client).to_parquet(tmp_path / "parts")
    assert not fuse.exists()
    assert_frame_equal(bird.read_table(tmp_path / "parts"), model.sample(N, random_state=0), check_dtype=False)
