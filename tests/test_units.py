import json
import subprocess
import sys

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from simulated import grid_of, hills, read_raster

from headscarp.terrain.flow import catchment_area, route
from headscarp.units.aggregate import Totals, tally
from headscarp.units.halfbasins import Network
from headscarp.units.outlines import outlines
from headscarp.units.patches import Patches, borders, connected, facings, quality
from headscarp.units.slope import SlopeUnitSettings, delineate

ROWS, COLUMNS = np.indices((81, 81))


def cut(z, **settings):
    return delineate(lambda: z.astype(np.float32), grid_of(z), SlopeUnitSettings(**settings))


@given(st.integers(0, 10**6), st.sampled_from([1, 20]), st.sampled_from([1e4, 1e5]))
def test_units_partition_the_valid_cells_into_connected_patches(seed, step, min_area):
    z = np.maximum(hills((50, 60), seed) // step * step, 1450)  # with terraces and a sea
    z[hills((50, 60), seed + 1) > 1600] = np.nan
    z[0, 0] = 1450
    units = cut(z, min_area=min_area)
    assert ((units.labels > 0) == np.isfinite(z)).all()
    assert [ndimage.label(units.labels == n)[1] for n in range(1, units.count + 1)] == [1] * units.count


def test_a_valley_splits_into_its_two_sides():
    labels = cut(5.0 * np.abs(COLUMNS - 40) + ROWS, threshold=1e6).labels
    assert labels.max() == 2
    assert len(np.unique(labels[:, :39])) == len(np.unique(labels[:, 42:])) == 1


def test_a_conical_pit_splits_into_sectors_that_each_face_one_way():
    radius, bearing = np.hypot(ROWS - 40, COLUMNS - 40), np.angle((ROWS - 40) + 1j * (COLUMNS - 40))
    units = cut(10 * radius, max_variance=0.1)
    assert units.count >= 4
    for unit in range(1, units.count + 1):
        assert abs(np.exp(1j * bearing[units.labels == unit]).mean()) > 0.88


def test_a_cone_splits_into_wedges_that_each_face_one_way():
    units = cut(-10 * np.hypot(ROWS - 40, COLUMNS - 40))
    assert units.count >= 4
    assert units.v < 0.1


def test_a_lake_is_one_unit_and_plains_can_be_left_out():
    z = np.maximum(10 * np.hypot(ROWS - 40, COLUMNS - 40), 200)
    lake = np.hypot(ROWS - 40, COLUMNS - 40) < 18
    assert len(np.unique(cut(z).labels[lake])) == 1
    labels = cut(z, plains=2).labels
    assert not labels[lake].any()
    assert labels[z > 220].all()


def test_finer_half_basins_nest_inside_coarser_ones():
    z = hills()
    flow = route(z, grid_of(z))
    network = Network.of(flow, catchment_area(flow, z, grid_of(z)))
    (coarse, _), (fine, links) = network.half_basins(4e5), network.half_basins(3e4)
    pairs = np.unique([coarse, links.parents(4e5)[0][fine]], axis=1)
    assert pairs.shape[1] == len(np.unique(coarse)) == len(np.unique(pairs[1]))


def test_the_settings_steer_the_size():
    z = hills((200, 200))
    areas = {
        name: np.bincount(cut(z, **s).labels.ravel())[1:] * 900
        for name, s in {"usual": {}, "clean": {"clean_area": 2e5}, "capped": {"max_area": 3e5}}.items()
    }
    assert areas["usual"].min() >= 25_000
    assert areas["clean"].min() >= 2e5
    assert areas["usual"].max() > 6e5 > 1.5 * 3e5 > areas["capped"].max()


def test_tuning_picks_the_best_merit_and_its_settings_repeat_it():
    tuned = cut(hills(), tune=True)
    trials = pd.DataFrame(tuned.trials)
    merit = sum((trials[k].max() - trials[k]) / np.ptp(trials[k]) for k in "vi")
    assert (len(trials), tuned.v) == (25, trials["v"][merit.idxmax()])
    assert (cut(hills(), **vars(tuned.settings)).labels == tuned.labels).all()


@given(st.integers(0, 1000), st.integers(1, 3))
def test_v_and_i_do_not_change_when_the_map_is_turned(seed, turns):
    def measured(z, labels):
        z, labels = np.ascontiguousarray(z), np.ascontiguousarray(labels)
        return quality(Patches.of(labels, facings(z, grid_of(z)), grid_of(z), labels.max() + 1), borders(labels))

    z = hills((40, 50), seed)
    labels = cut(z, min_area=2e4).labels
    assert measured(np.rot90(z, turns), np.rot90(labels, turns)) == pytest.approx(measured(z, labels), abs=1e-4)


def test_v_and_i_of_a_roof_have_their_closed_forms():
    z = np.abs(COLUMNS[:, :80] - 39.5).astype(np.float32)
    facing, sides = facings(z, grid_of(z)), (1 + (COLUMNS[:, :80] > 39)).astype(np.int32)
    assert quality(Patches.of(sides, facing, grid_of(z), 3), borders(sides)) == pytest.approx((0, -1), abs=1e-9)
    whole = np.ones_like(sides)
    assert quality(Patches.of(whole, facing, grid_of(z), 2), borders(whole))[0] == pytest.approx(1)


@given(arrays(np.int32, (9, 11), elements=st.integers(0, 2), fill=st.nothing()))
def test_outlines_are_valid_and_leave_no_gaps_or_overlaps(labels):
    labels[0, 0] = 1
    patches = sum(ndimage.label(labels == value)[1] for value in (1, 2))
    assert connected(labels) == patches
    polygons = outlines(labels, grid_of(labels))
    assert shapely.is_valid(polygons).all()
    assert shapely.coverage_is_valid(polygons)
    assert (shapely.area(polygons) == 900 * np.bincount(labels.ravel())[1:]).all()


def test_outlines_of_more_units_than_one_batch():
    labels = np.random.default_rng(0).integers(0, 4, (70, 70), np.int32)
    assert connected(labels) > 1500
    assert (shapely.area(outlines(labels, grid_of(labels))) == 900 * np.bincount(labels.ravel())[1:]).all()


def test_statistics_over_tiles_agree_with_pandas():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 30, (20, 12)).repeat(5, axis=1).astype(np.int32)
    values, classes = (
        rng.normal(100, 9, labels.shape).astype(np.float32),
        rng.integers(0, 4, labels.shape).astype(np.float32),
    )
    values[rng.random(labels.shape) < 0.2] = classes[rng.random(labels.shape) < 0.2] = np.nan
    names = ["mean", "min", "max", "range", "std", "sum", "mode"]
    totals = Totals(29, names)
    for rows in (slice(0, 7), slice(7, 20)):
        layers = [((classes if name == "mode" else values)[rows], name) for name in names]
        totals.add(tally(labels[rows], layers, np.ones(labels.shape)[rows], (rows.start, 0)))
    groups = pd.Series(values.ravel()).groupby(labels.ravel())
    commonest = pd.Series(classes.ravel()).groupby(labels.ravel()).agg(lambda each: each.mode()[0])
    expected = [
        groups.mean(),
        groups.min(),
        groups.max(),
        groups.max() - groups.min(),
        groups.std(ddof=0),
        groups.sum(),
        commonest,
    ]
    np.testing.assert_allclose(totals.values(), np.array(expected)[:, 1:], rtol=1e-5)
    np.testing.assert_allclose(totals.centres[::-1].T - 0.5, ndimage.center_of_mass(labels > 0, labels, range(1, 30)))


def test_the_command_writes_the_same_units_as_a_raster_and_as_polygons(cli, site):
    cli("units", site.dem, "-o", "units.tif")
    said = cli("units", site.dem, "-o", "units.gpkg").out
    labels, polygons = read_raster("units.tif"), gpd.read_file("units.gpkg")
    assert f"Wrote {labels.max()} slope units" in said
    assert (polygons.area == 900 * np.bincount(labels.ravel())[1:]).all()


def test_units_of_a_dem_in_degrees_with_voids(cli, shared):
    cli("units", shared / "data/dems/N45E006.hgt", "-o", "units.tif")
    assert ((read_raster("units.tif") > 0) == (read_raster(shared / "data/dems/N45E006.hgt") != -32768)).all()


@pytest.mark.parametrize(
    "dem, name, count, v",
    [("kaghan/AW3D30.tif", "kaghan", 1240, 0.181), ("slope-units/taiwan-1m-dem.tif", "taiwan-1m", 2099, 0.216)],
)
def test_units_agree_with_r_slopeunits(cli, shared, dem, name, count, v):
    cli(
        "units",
        shared / "data" / dem,
        "--threshold",
        800_000,
        "--min-area",
        100_000,
        "--clean-area",
        25_000,
        "-o",
        "u.tif",
    )
    check = [
        sys.executable,
        shared / "tools/check_units.py",
        shared / "data" / dem,
        "u.tif",
        shared / f"data/slope-units/{name}-grass.tif",
    ]
    found = json.loads(subprocess.run(check, capture_output=True, check=True).stdout)
    assert found["units"] == pytest.approx(count, rel=0.2)
    assert (found["v"] <= v + 0.005, found["agreement"] >= 0.7, found["split"], found["uncovered"]) == (
        True,
        True,
        0,
        0,
    )
