"""The waist of the pipeline: a table of units and a table of landslide records.

Nothing before it knows about models, and nothing after it knows whether a unit is a cell, a polygon or a row.
"""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np
import pandas as pd
import shapely

from headscarp.arrays import Array, among
from headscarp.errors import choose

DIRECTIONS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west", "flat")


@dataclass(frozen=True)
class Factor:
    """One column of the units. A class factor's values are positions in `classes`; an aspect's are bearings."""

    name: str
    kind: Literal["continuous", "class", "aspect"] = "continuous"
    unit: str = ""
    classes: tuple[str, ...] = ()
    edges: tuple[float, ...] = ()  # cut a continuous factor into classes, for tables and bivariate weights
    used: bool = True  # False for a column that only serves baselines, strata or checks

    @property
    def labels(self) -> tuple[str, ...]:
        if self.kind != "continuous":
            return DIRECTIONS if self.kind == "aspect" else self.classes
        ends = [f"{edge:.{3 if abs(edge) < 1 else 4}g}" if abs(edge) < 1000 else f"{edge:.0f}" for edge in self.edges]
        between = (f"({low}, {high}]" for low, high in zip(ends, ends[1:]))
        return (f"≤ {ends[0]}", *between, f"> {ends[-1]}") if ends else ("all",)

    def classify(self, values: Array) -> Array:
        """Each value's position in `labels`. A gap comes after the last label."""
        if self.kind == "aspect":
            return np.nan_to_num((values + 22.5) // 45 % 8, nan=8).astype(int)
        found = np.searchsorted(np.array(self.edges, np.float32), values) if self.kind == "continuous" else values
        return np.where(np.isnan(values), len(self.labels), found).astype(int)


@dataclass(frozen=True)
class Units:
    """Mapping units, with a column in each array. `values` has a row for each factor, with NaN for gaps.

    `xy` is in metres, and NaN where unknown. `weight` is how many units a row stands for: more than 1 in a sample
    of a large area, and 0 for a row that is there only because it holds a record.
    """

    ids: Array
    values: Array
    xy: Array
    area: Array
    weight: Array

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Array | slice) -> "Units":
        arrays = [getattr(self, each.name) for each in fields(self)]
        if isinstance(rows, slice):
            return Units(*(array[..., rows] for array in arrays))
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Units(*(array.take(rows, axis=-1) for array in arrays))

    @classmethod
    def join(cls, parts: Sequence["Units"]) -> "Units":
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts], axis=-1) for each in fields(cls)))


def lottery(ids: Array, seed: int) -> Array:
    """A fixed number in [0, 1) for each id, which no label and no order of work can change (SplitMix64)."""
    mixed = (ids.astype(np.uint64) + np.uint64(1) + np.uint64(seed * 0xD1B54A32D192ED03 % 2**64)) * 0x9E3779B97F4A7C15
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> shift)) * np.uint64(factor)
    return (mixed >> 11) / 2**53


def seed_of(*identity: object) -> int:
    """A task's seed, from what the task is."""
    return int.from_bytes(hashlib.sha256(repr(identity).encode()).digest()[:4])


def _no_ids() -> Array:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class Dataset:
    """Surveyed units, sorted by id, and the landslides on them.

    `records` has a row for each landslide: its `hazard`, the `unit` that holds it, its `geometry` in metres and its
    `date`. `cover` pairs a record's index (`record`) with every `unit` that lies under it.
    """

    factors: tuple[Factor, ...]
    units: Units
    records: pd.DataFrame
    cover: pd.DataFrame = field(default_factory=lambda: pd.DataFrame({"record": _no_ids(), "unit": _no_ids()}))
    absences: Array = field(default_factory=_no_ids)  # units that the user knows to be stable
    yes_no: bool = False  # the labels say only whether a unit has landslides, not how many
    whole_landslides: bool = False  # every unit under a landslide is a positive
    cell_size: float = 0  # where the units are cells
    outlines: Array | None = None  # where they are polygons: by id, in metres
    unsampled: Callable[[], Iterator[Units]] | None = None  # all surveyed units in parts, if `units` is a sample

    @property
    def located(self) -> bool:
        return bool(np.isfinite(self.units.xy).all())

    @cached_property
    def ground(self) -> Array:
        """How much ground each row stands for: square metres, or rows where the labels are yes or no."""
        return self.units.weight * (1.0 if self.yes_no else self.units.area.astype(float))

    @cached_property
    def occupied(self) -> Array:
        """The units that hold, or lie under, a record of any hazard."""
        return np.union1d(self.records["unit"], self.cover["unit"])

    def row(self, name: str) -> int:
        """Where a factor is in `factors`. A distance may be named by its features alone."""
        names = [factor.name for factor in self.factors]
        name = f"distance_{name}" if name not in names and f"distance_{name}" in names else name
        return names.index(choose(name, names, "factor"))

    def rows(self, ids: Array) -> Array:
        return np.searchsorted(self.units.ids, ids)

    def of(self, hazard: str) -> pd.DataFrame:
        return self.records[self.records["hazard"] == hazard]

    def counts(self, hazard: str) -> Array:
        """The number of records in each unit."""
        return np.bincount(self.rows(self.of(hazard)["unit"].to_numpy()), minlength=len(self.units))

    def positives(self, hazard: str, repeated: bool = False) -> Units:
        """The units with a record: once each, or `repeated` for each record."""
        records = self.of(hazard)
        ids = records["unit"].to_numpy()
        if self.whole_landslides:
            under = self.cover["unit"][self.cover["record"].isin(records.index)].to_numpy()
            ids = np.append(ids, np.setdiff1d(under[among(under, self.units.ids)], ids))
        return self.units.take(self.rows(np.sort(ids) if repeated else np.unique(ids)))

    def shapes(self, units: Units) -> Array:
        """The units' geometry in metres."""
        if self.outlines is not None:
            return self.outlines[units.ids]
        if self.cell_size:
            return shapely.box(*(units.xy - self.cell_size / 2), *(units.xy + self.cell_size / 2))
        return shapely.points(units.xy.T)

    def using(self, names: Collection[str]) -> "Dataset":
        return replace(self, factors=tuple(replace(f, used=f.used and f.name in names) for f in self.factors))

    def with_records(self, keep: Array) -> "Dataset":
        records = self.records[keep]
        return replace(self, records=records, cover=self.cover[self.cover["record"].isin(records.index)])

    def within(self, keep: Callable[[Units], Array]) -> "Dataset":
        """Part of the ground, with no trace of the labels on the rest."""
        units = self.units.take(keep(self.units))
        part = self.with_records(among(self.records["unit"], units.ids))
        unsampled = self.unsampled and partial(_filtered, self.unsampled, keep)
        return replace(part, units=units, absences=self.absences[among(self.absences, units.ids)], unsampled=unsampled)

    def thinned(self, rows: int, seed: int) -> "Dataset":
        """About so many rows that stand for all, and every unit with a record."""
        share = rows / np.count_nonzero(self.units.weight)
        if share >= 1:
            return self
        weight = self.units.weight * (lottery(self.units.ids, seed_of(seed, "thinned")) < share) / share
        units = replace(self.units, weight=weight).take((weight > 0) | among(self.units.ids, self.records["unit"]))
        return replace(self, units=units, absences=self.absences[among(self.absences, units.ids)])


def _filtered(parts: Callable[[], Iterator[Units]], keep: Callable[[Units], Array]) -> Iterator[Units]:
    return (part.take(keep(part)) for part in parts())


@dataclass(frozen=True)
class Sample:
    """What a model learns from. A `background` is a large weighted sample of ground, not a set of stable units."""

    positives: Units
    negatives: Units
    background: bool = False

    @cached_property
    def units(self) -> Units:
        return Units.join([self.positives, self.negatives])

    @property
    def labels(self) -> Array:
        return np.repeat([1, 0], [len(self.positives), len(self.negatives)])

    @property
    def weights(self) -> Array:
        """Weights with which each class adds up to the number of positives."""
        negative = self.negatives.weight if self.background else np.ones(len(self.negatives))
        return np.append(np.ones(len(self.positives)), negative * len(self.positives) / negative.sum())

    def take(self, rows: Array) -> "Sample":
        """Some of the rows of `units`."""
        rows, count = np.sort(rows), len(self.positives)
        return Sample(
            self.positives.take(rows[rows < count]), self.negatives.take(rows[rows >= count] - count), self.background
        )

    def even(self, rng: np.random.Generator, most: int | None = None) -> "Sample":
        """As many of one class as of the other, and at most `most` of each."""
        return self.take(even_rows(self.labels, self.weights, rng, most))


def places(labels: Array, ids: Array, rng: np.random.Generator) -> Array:
    """Each row's random place in [0, 1), evenly spread within each class, for stratified splits.

    All rows of a unit share one. A background holds the positive units too, and a model that had met a unit only
    as ground would rank it low when tested on its landslides.
    """
    distinct, which = np.unique(ids, return_inverse=True)
    found, is_positive = np.empty(len(distinct)), np.bincount(which, labels) > 0
    for group in (is_positive, ~is_positive):
        found[group] = (rng.permutation(group.sum()) + 0.5) / group.sum()
    return found[which]


def even_rows(labels: Array, weights: Array, rng: np.random.Generator, most: int | None = None) -> Array:
    """A 1:1 draw in proportion to the weights. Unequal weights need replacement to stay in proportion."""
    classes = [np.flatnonzero(labels == label) for label in (1, 0)]
    count = min(*map(len, classes), most or len(labels))
    return np.concatenate(
        [rng.choice(rows, count, np.ptp(weights[rows]) > 0, weights[rows] / weights[rows].sum()) for rows in classes]
    )
