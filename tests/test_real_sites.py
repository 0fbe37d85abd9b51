"""The real study areas, and the checks from outside."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest

import headscarp as hs


def outside(shared, tool, *arguments):
    environment = {**os.environ, "HEADSCARP": f'"{sys.executable}" -m headscarp'}
    done = subprocess.run(
        [sys.executable, shared / "tools" / tool, *arguments], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("name, least", [("ecuador", 0.848), ("wenchuan", 0.86)])
def test_the_default_map_on_ground_that_it_never_saw(shared, name, least):
    assert json.loads(outside(shared, "holdout.py", shared / "data" / name))["landslide"]["auc"] >= least


def test_some_of_the_awkward_files(shared):
    cases = "dem-in-degrees", "slides-csv-windows", "slides-with-absences", "classes-hundreds", "classes-gbk-no-cpg"
    assert "5 of 5 cases hold" in outside(shared, "awkward.py", *cases)


def test_wenchuans_outcomes_are_refused_by_name(shared, cli):
    error = cli("map", shared / "data/wenchuan/slope_units.csv", "--label", "presence", status=2).error
    assert "'count'" in error
    assert "'area_slide'" in error


def test_badulla_by_its_labels_and_by_its_inventory(shared, cli):
    units, slides = (shared / f"data/badulla/Badulla_{name}.shp" for name in ("Sufinal_v2", "LSinv"))
    cli("map", units, "--label", "ls", "--maps-only", "-o", "labels")
    assert "'ls' alone would give the label away" in cli("map", units, slides, status=2).error
    cli("map", units, slides, "--ignore", "ls", "--maps-only", "-o", "points")
    results = [hs.Result.load(folder) for folder in ("labels", "points")]
    assert [result.summary["hazards"]["landslide"]["landslides"] for result in results] == [34, 33]
    assert "DN" not in results[0].summary["factors"]
    assert pd.read_csv(results[0].map_path())["susceptibility"].count() == 1082
