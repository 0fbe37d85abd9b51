"""The catalogue of factors that come from the DEM."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil

import numpy as np

from headscarp.arrays import Array
from headscarp.grid import Grid, Reader, Tile, crop
from headscarp.terrain.distance import Sites
from headscarp.terrain.flow import catchment_area, route
from headscarp.terrain.surface import Surface
from headscarp.terrain.windows import WindowMeans, relief

_WIDEST = 256  # cells from a window's centre to its edge; wider windows would dwarf a tile
_LEAST_STEEPNESS = np.float32(1e-3)  # keeps the wetness index finite on flats


@dataclass(frozen=True)
class TerrainSettings:
    """Settings of the terrain factors."""

    window: float = 100  # metres from a cell to the edge of the window of `relief` and `steep_ratio`
    steep: float = 30  # degrees above which a cell is steep
    river_area: float = 250_000  # square metres of catchment at which a river starts


class Patch:
    """One tile's terrain. What several factors share is worked out once."""

    def __init__(
        self, grid: Grid, tile: Tile, layers: Mapping[str, Reader], settings: TerrainSettings, reach: float
    ) -> None:
        self.grid, self.tile, self.layers, self.settings = grid, tile, layers, settings
        self.halo = ceil(max(np.max(cells) for cells in self._cells(reach))) + 1 if reach else 0
        self._z = layers["elevation"](tile.grown(self.halo + 1))
        self.surface = Surface(self._z[self.tile.grown(1).within(tile.grown(self.halo + 1))], grid.steps(tile))
        self._means: dict[str, WindowMeans] = {}

    def read(self, name: str) -> Array:
        return self._inner(self._z[1:-1, 1:-1]) if name == "elevation" else self.layers[name](self.tile)

    def mean(self, of: str, metres: float) -> Array:
        """The mean elevation, slope or steep share in a square that reaches so far from each cell."""
        if of not in self._means:
            values = self._z[1:-1, 1:-1] if of == "elevation" else self._wide_slope
            if of == "steep":
                values = np.where(np.isnan(values), values, values > self.settings.steep)
            self._means[of] = WindowMeans(values, self.halo)
        return self._means[of](*self._cells(metres))

    def relief(self, metres: float) -> Array:
        spacing = self.grid.spacing(np.array([self.grid.shape[0] // 2]))
        across, down = (int(np.clip(round(metres / step.item()), 1, self.halo)) for step in spacing)
        near = self.tile.grown(max(across, down))
        return relief(self._z[near.within(self.tile.grown(self.halo + 1))], across, down)[self.tile.within(near)]

    @cached_property
    def area_per_metre(self) -> Array:
        return self.read("catchment_area") / np.sqrt(self.grid.areas(self.tile))

    @cached_property
    def _wide_slope(self) -> Array:
        return Surface(self._z, self.grid.steps(self.tile.grown(self.halo))).slope

    def _cells(self, metres: float) -> list[Array]:
        return [np.clip(metres / step, 1, 2 * _WIDEST) for step in self.grid.spacing(self.tile.rows)]

    def _inner(self, values: Array) -> Array:
        return values[self.tile.within(self.tile.grown(self.halo))]


@dataclass(frozen=True)
class TerrainFactor:
    """How to compute a factor on a patch, and what it needs."""

    compute: Callable[[Patch], Array]
    unit: str
    about: str
    drainage: str = ""  # the whole-grid layer that it reads
    windowed: bool = False  # whether it looks as far as the `window` setting
    scale: float = 0  # or as far as so many metres


def _context(metres: int) -> dict[str, TerrainFactor]:
    return {
        f"position_{metres}m": TerrainFactor(
            lambda p: p.read("elevation") - p.mean("elevation", metres),
            "m",
            f"Height above the mean within {metres} m",
            scale=metres,
        ),
        f"slope_{metres}m": TerrainFactor(
            lambda p: p.mean("slope", metres), "°", f"Mean slope within {metres} m", scale=metres
        ),
    }


TERRAIN: dict[str, TerrainFactor] = {
    "elevation": TerrainFactor(lambda p: p.read("elevation"), "m", "The DEM"),
    "slope": TerrainFactor(lambda p: p.surface.slope, "°", "Horn's gradient"),
    "aspect": TerrainFactor(lambda p: p.surface.aspect, "°", "Downhill bearing; none on level cells"),
    "plan_curvature": TerrainFactor(lambda p: p.surface.plan_curvature, "1/m", "Of the contour; convex positive"),
    "profile_curvature": TerrainFactor(
        lambda p: p.surface.profile_curvature, "1/m", "Of the slope line; convex positive"
    ),
    "relief": TerrainFactor(
        lambda p: p.relief(p.settings.window), "m", "Highest minus lowest in the window", windowed=True
    ),
    "roughness": TerrainFactor(lambda p: np.sqrt(1 + p.surface.steepness**2), "", "1 / cos(slope)"),
    "steep_ratio": TerrainFactor(
        lambda p: p.mean("steep", p.settings.window), "", "Steep share of the window or unit", windowed=True
    ),
    "catchment_area": TerrainFactor(lambda p: p.read("catchment_area"), "m²", "D8 upslope area", "catchment_area"),
    "twi": TerrainFactor(
        lambda p: np.log(p.area_per_metre / np.maximum(p.surface.steepness, _LEAST_STEEPNESS)),
        "",
        "Wetness index, ln(a / tan slope)",
        "catchment_area",
    ),
    "spi": TerrainFactor(
        lambda p: p.area_per_metre * p.surface.steepness, "m", "Stream power index, a · tan slope", "catchment_area"
    ),
    "distance_rivers": TerrainFactor(
        lambda p: p.read("distance_rivers"), "m", "To the nearest cell above `river_area`", "distance_rivers"
    ),
    "height_above_river": TerrainFactor(
        lambda p: p.read("elevation") - p.read("river_level"), "m", "Above the river that it drains to", "river_level"
    ),
    **_context(30),
    **_context(100),
    **_context(300),
    **_context(1000),
}


def suited_to(grid: Grid) -> list[str]:
    """The factors that a grid can show: a window must be wider than a cell, and not hundreds of them."""
    return [name for name, f in TERRAIN.items() if not f.scale or 0.75 <= f.scale / grid.cell_size <= _WIDEST]


def drainage(z: Array, grid: Grid, names: Collection[str], settings: TerrainSettings) -> Iterator[tuple[str, Reader]]:
    """The whole-grid layers that these factors read, one at a time so that each can be put away."""
    wanted = {TERRAIN[name].drainage for name in names} - {""}
    if not wanted:
        return
    flow = route(z, grid)
    area = catchment_area(flow, z, grid)
    river = area >= min(max(settings.river_area, 25 * grid.cell_size**2), area.max())
    if "catchment_area" in wanted:
        yield "catchment_area", partial(crop, area)
    del area
    if "river_level" in wanted:
        yield "river_level", partial(crop, flow.first_downstream(np.where(river | flow.leaves, z, np.nan)))
    del flow
    if "distance_rivers" in wanted:
        rows, columns = np.nonzero(river)
        yield "distance_rivers", partial(Sites.at(columns + 0.5, rows + 0.5).distances, grid)


def compute(
    names: Collection[str], grid: Grid, layers: Mapping[str, Reader], settings: TerrainSettings, tile: Tile
) -> Array:
    """These factors on one tile, stacked, with NaN where the DEM has no height."""
    factors = [TERRAIN[name] for name in names]
    reach = max(settings.window if factor.windowed else factor.scale for factor in factors)
    patch = Patch(grid, tile, layers, settings, reach)
    stack = np.stack([factor.compute(patch) for factor in factors], dtype=np.float32)
    if (gap := np.isnan(patch.read("elevation"))).any():
        stack[:, gap] = np.nan
    return stack
