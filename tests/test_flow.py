import numpy as np
import pyflwdir
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from simulated import grid_of, hills

import headscarp as hs
from headscarp.terrain.flow import catchment_area, route

ROUGH = arrays(
    np.float32,
    st.tuples(st.integers(3, 14), st.integers(3, 14)),
    elements=st.sampled_from([-2, 0, 1, 2, 3, 5, np.nan]),
    fill=st.nothing(),
)


@given(ROUGH)
def test_all_water_leaves_by_the_edge_through_any_pits_flats_and_voids(z):
    flow = route(z, grid_of(z))
    assert sorted(flow.order) == list(range(z.size))
    assert not flow.leaves[1:-1, 1:-1].any()
    assert catchment_area(flow, z, grid_of(z))[flow.leaves].sum() == 900 * np.isfinite(z).sum()


@given(ROUGH)
def test_no_water_climbs_higher_than_it_has_to(z):
    z = np.nan_to_num(z, nan=4)
    filled = z.copy()
    filled[1:-1, 1:-1] = np.inf
    for _ in range(z.size):
        filled = np.maximum(z, ndimage.minimum_filter(filled, 3))
    flow, highest = route(z, grid_of(z)), z.ravel().copy()
    for cell in flow.order[::-1]:
        highest[cell] = max(highest[cell], highest[cell + flow.offsets[flow.direction.flat[cell]]])
    assert (highest == filled.ravel()).all()


def test_a_river_crosses_a_void():
    rows, columns = np.indices((40, 21))
    z = (np.abs(columns - 10) * 5 - rows).astype(np.float32)
    z[15:20, 8:13] = np.nan
    assert catchment_area(route(z, grid_of(z)), z, grid_of(z))[-1, 10] == 900 * np.isfinite(z).sum()


def test_catchments_agree_with_pyflwdir(shared):
    z, grid = hs.read_dem(shared / "data/dems/bigtujunga.tif")
    flow = route(z, grid)
    ours = catchment_area(flow, z, grid) / 900
    network = pyflwdir.from_dem(z, nodata=-9999, transform=grid.transform)
    theirs = network.upstream_area()
    outlet = np.full(z.shape, np.nan, np.float32)
    outlet[flow.leaves] = 0
    outlet.flat[ours.argmax()] = 1
    basin, their_basin = flow.first_downstream(outlet) == 1, network.basins(idxs=np.array([theirs.argmax()])) > 0
    assert abs(ours.max() / theirs.max() - 1) < 0.01
    assert (basin & their_basin).sum() / (basin | their_basin).sum() > 0.98
    assert ndimage.binary_dilation(theirs > 1000, np.ones((3, 3)))[ours > 1000].mean() > 0.9


def test_many_pits_outgrow_the_first_table_of_passes():
    z = np.random.default_rng(0).random((300, 300), np.float32) + hills((300, 300)) / 1e4
    flow = route(z, grid_of(z))
    assert flow.accumulate(np.ones(z.shape))[flow.leaves].sum() == z.size
