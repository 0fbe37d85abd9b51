"""Jobs that use part of the pipeline: exporting a draw, scoring anyone's map, and checking a study."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from headscarp.dataset import Dataset, Factor, Sample
from headscarp.errors import InputError, Notes, choose
from headscarp.ground import Ground, Polygons
from headscarp.io import tables, vectors
from headscarp.io.folder import Folder
from headscarp.io.rasters import Dem, open_raster, working_grid
from headscarp.io.source import Source
from headscarp.io.write import write_csv, write_features
from headscarp.maps.prediction import Scores
from headscarp.scoring import folds, published
from headscarp.scoring.heldout import HeldOutGround
from headscarp.scoring.trials import Bench, Trial
from headscarp.study import cells, layers, mapping, polygons
from headscarp.study.config import Study
from headscarp.study.examination import unit_table
from headscarp.study.fitting import check_methods
from headscarp.study.inventory import by_hazard, place, read_inventory
from headscarp.study.site import make_dataset, prepare, surveyed_rows
from headscarp.study.workshop import Means, Workshop, passing_workshop, workshop


def export_sample(study: Study, out: Path, means: Means) -> tuple[pd.DataFrame, Notes]:
    """Write each hazard's positives and negatives with their factors. Returns each draw's counts and Mean |SMD|."""
    check_methods(study)
    if out.suffix.lower() not in (".csv", ".gpkg", ".geojson", ".fgb"):
        raise InputError(f"{out}: samples are written as .csv, .gpkg, .geojson or .fgb. Give -o one of those endings")
    with workshop(study, out.parent, out.name, means) as (shop, folder):
        folder.claim([out.name])
        site, parts, counts = prepare(shop), [], []
        bench = Bench(site.data, site.data, {}, study.seed, study.screen)
        for hazard, sampler in ((hazard, sampler) for hazard in site.hazards for sampler in study.samplers):
            data, sample, _ = bench.draw(Trial(hazard, sampler, (), 0, "final"))
            named = {"hazard": hazard, "sampler": str(sampler)}
            columns = {**_factor_columns(sample, data), **named, "label": sample.labels, "weight": sample.weights}
            parts.append(unit_table(sample.units, site.ground).assign(**columns))
            sizes = {"positives": len(sample.positives), "negatives": len(sample.negatives)}
            counts.append(named | sizes | {"mean_smd": published.mean_smd(sample, data)})
        table = pd.concat(parts, ignore_index=True)
        if out.suffix.lower() == ".csv":
            write_csv(table, folder.draft / out.name)
        elif site.ground.grid and site.ground.metric_crs:
            points = gpd.points_from_xy(table["x"], table["y"], crs=site.ground.grid.crs)
            write_features(gpd.GeoDataFrame(table, geometry=points), folder.draft / out.name)
        else:
            raise InputError(f"{out}: the units have no coordinates with a CRS. Write the samples as .csv")
    return pd.DataFrame(counts), shop.notes


def score_map(study: Study, means: Means, out: Path | None = None) -> tuple[pd.DataFrame, pd.DataFrame, Notes]:
    """The scores and zone table of the map that stands as the study's DEM or table. Higher is more susceptible."""
    source = study.table or study.dem[0]
    assert study.inventory
    with passing_workshop(study, means) as shop:
        ground = _map_as_ground(source, shop)
        assert ground.grid
        data, hazards = make_dataset(ground, read_inventory(study.inventory, ground.grid, shop), shop)
        values, rows, zone_tables = data.units.values[0], [], []
        scores = Scores(
            Polygons(data.factors, data.units, gpd.GeoDataFrame(), data.units.ids),
            values,
            data.ground,
            data.units.weight,
        )
        ranked = replace(
            data,
            units=replace(data.units, ids=np.arange(len(values))),
            records=data.records.assign(unit=data.rows(data.records["unit"].to_numpy())),
        )
        for hazard in hazards:
            score = HeldOutGround(data, hazard, folds.undivided(data, hazard), study.seed).score(values)
            interval = dict(zip(("auc_low", "auc_high"), score.interval))
            rows.append(
                {
                    "hazard": hazard,
                    "landslides": int(score.landslides),
                    "auc": score.measures["auc"],
                    **interval,
                    **score.measures,
                }
            )
            zones = mapping.zones_of(scores, ranked, hazard, study.zones)
            zone_tables.append(
                pd.DataFrame({"hazard": hazard, **mapping.zone_tables(scores, zones, ranked, hazard)["zones"]})
            )
    found = {"scores": pd.DataFrame(rows), "zones": pd.concat(zone_tables, ignore_index=True)}
    if out:
        with Folder(out, "score", (each.path for each in study.sources), shop.notes) as folder:
            for name, table in found.items():
                write_csv(table, folder.draft / f"{name}.csv")
    return found["scores"], found["zones"], shop.notes


def check(study: Study, means: Means) -> tuple[list[str], Notes]:
    """Read every input, and say what was found. Nothing long is computed, and nothing is written."""
    check_methods(study)
    with passing_workshop(study, means) as shop:
        return list(_found(shop)), shop.notes


def _found(shop: Workshop) -> Iterator[str]:
    study = shop.study
    if study.dem and study.inventory:
        opened = cells.open_inputs(shop)
        ground: Ground = cells.locate(opened, shop)
        grid, factors = opened.dem.grid, opened.factors
        yield f"DEM: {grid.shape[0]:,} by {grid.shape[1]:,} cells of {grid.cell_size:.3g} m, in {grid.crs.name}"
        yield from (f"Layer {plan.factor.name}: {_about(plan, opened)}" for plan in opened.plans)
        if isinstance(study.units, Source):
            units = vectors.onto(polygons.read_units(study.units, shop), study.units, grid, shop.notes)
            yield f"Units: {len(units):,} polygons"
        records, _ = place(read_inventory(study.inventory, grid, shop), ground, shop)
        records, hazards = by_hazard(records, study.hazards, shop.notes, study.inventory)
    else:
        site = prepare(shop)
        ground, factors, records, hazards = site.ground, list(site.data.factors), site.data.records, site.hazards
        yield f"Units: {len(site.data.units):,} to learn from"
    yield from (f"To summarise: {probe.name}" for probe in mapping.read_probes(ground, shop))
    yield f"Factors: {', '.join(f.name for f in factors if f.used and f.name not in study.ignore)}"
    yield from (f"Hazard {hazard}: {(records['hazard'] == hazard).sum():,} landslides" for hazard in hazards)
    yield f"Entries: {len(study.samplers)} samplers × {len(study.models)} models × {study.seeds} seeds"


def _about(plan: layers.Plan, opened: cells.Opened) -> str:
    if not plan.raster:
        plan.reader()
        return f"{plan.source}" + (f", {len(plan.factor.classes)} classes" if plan.factor.classes else "")
    values = plan.raster.onto(opened.dem.grid.coarsened(40_000), plan.factor.kind == "class")
    if np.isnan(values).all():
        raise InputError(f"{plan.source.path} has no values on the DEM's ground. Check its CRS and its nodata")
    span = f"{np.nanmin(values):.4g} to {np.nanmax(values):.4g}"
    return f"{plan.source}, {span} on about {np.isfinite(values).mean():.0%} of the grid"


def _map_as_ground(source: Source, shop: Workshop) -> Ground:
    if source.is_raster:
        raster = open_raster(source)
        grid = working_grid([raster])
        surveyed = layers.area_mask(shop.study.surveyed, shop, grid)
        return cells.locate(cells.Opened(Dem((raster,), grid, is_heights=False), {}, [], surveyed, None), shop)
    frame = polygons.read_units(source, shop)
    field = choose(source.field or "susceptibility", frame.columns, f"field of {source.path}")
    values = tables.numbers(frame[field], source.path, "Name the field of scores, as in FILE#FIELD")
    shop.notes.drop("units with no score", values.isna().sum())
    vectors.require_polygons(frame, source)
    scored = gpd.GeoDataFrame({"score": values}, geometry=frame.geometry)[values.notna()]
    return surveyed_rows(
        polygons.table_units(scored, source, replace(shop, study=shop.study.with_(factor_columns="score", xy=None))),
        shop,
    )


def _factor_columns(sample: Sample, data: Dataset) -> dict[str, Any]:
    def shown(factor: Factor, values: Any) -> Any:
        return np.array([*factor.classes, None])[factor.classify(values)] if factor.kind == "class" else values

    return {f.name: shown(f, values) for f, values in zip(data.factors, sample.units.values) if f.used}
