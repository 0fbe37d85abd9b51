"""The same results on a real Dask scheduler with two worker processes."""

import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from distributed import Client
from simulated import hills, read_raster, write_raster

import headscarp as hs


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def cluster(tmp_path):
    address, dask = free_address(), [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [
        ["scheduler", "--port", address.rpartition(":")[2]],
        *[["worker", address, "--nthreads", "1", "--no-nanny"]] * 2,
    ]
    (tmp_path / "elsewhere").mkdir()
    with ExitStack() as stack:
        processes = [
            stack.enter_context(
                subprocess.Popen([*dask, *c, *local], cwd=tmp_path / "elsewhere", stderr=subprocess.DEVNULL)
            )
            for c in commands
        ]
        for process in processes:
            stack.callback(process.kill)
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield address, processes[1], client


def test_a_cluster_gives_the_local_result_even_when_a_worker_is_killed(cluster, site, cli):
    address, worker, client = cluster
    layers = {
        "categories": f"{site.geology}#rock",
        "distances": site.roads,
        "factors": site.rain,
        "surveyed": site.west,
    }
    study = hs.Study(
        dem=write_raster("dem.tif", hills((600, 700))),
        inventory=site.slides,
        samplers=["random", "easy"],
        models=["ensemble:trees=50", "rf"],
        maps_only=True,
        **layers,
    )

    def killing(outcomes, total, stage):
        for done, outcome in enumerate(outcomes):
            if (stage, done) == ("Scoring", 1):
                worker.kill()
            yield outcome

    spread, local = study.run("spread", scheduler=address, progress=killing), study.run("local")
    assert worker.poll() == -9
    assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 10
    assert spread.comparison.equals(local.comparison)
    assert read_raster(spread.map_path()).tobytes() == read_raster(local.map_path()).tobytes()


def test_a_scheduler_that_is_not_there_gets_a_clear_error(cli, site):
    assert (
        "no Dask scheduler answers" in cli("map", site.dem, site.slides, "--scheduler", free_address(), status=2).error
    )
