"""A commented study file to start from."""

import textwrap
import tomllib
from dataclasses import fields, is_dataclass
from pathlib import Path

import tomli_w
from pydantic import BaseModel

from headscarp.study.config import Study

_EXAMPLES = {
    "table": '"units.csv"',
    "factors": '{ rainfall = "rainfall.tif" }',
    "categories": '{ geology = "geology.shp#formation" }',
    "distances": '{ roads = "roads.shp" }',
    "counts": '{ houses = "houses.shp" }',
    "ndvi": '["scene.tif#4", "scene.tif#3"]',
    "hazard_field": '"type"',
    "where": '"year > 2010"',
    "label": '"landslide"',
    "surveyed": '"surveyed.shp"',
    "clip": '"county.shp"',
    "resolution": "30",
    "dem_crs": '"EPSG:32632"',
    "height_unit": '"feet"',
    "xy": '["x", "y"]',
    "area": '"area"',
    "crs": '"EPSG:4326"',
    "encoding": '"gbk"',
    "bias": '"distance_roads"',
    "grades": '"survey.shp#grade"',
    "terrain_factors": '["elevation", "slope", "aspect"]',
    "recipe": '"minjiang"',
    "threshold": "800000",
    "min_area": "100000",
    "max_area": "2000000",
    "clean_area": "25000",
    "plains": "2",
}
_SET = ("version", "recipe", "dem", "inventory")


def described(section: object) -> dict[str, str]:
    """Each setting of the study or of one of its sections, with what it means."""
    if isinstance(section, BaseModel):
        return {name: about.description or "" for name, about in type(section).model_fields.items()}
    assert is_dataclass(section)
    return {each.name: each.metadata["about"] for each in fields(section)}


def template(recipe: str | None = None) -> str:
    """Every setting with its meaning. Those that are commented out show their default, or else an example."""
    study = Study(dem="dem.tif", inventory="landslides.shp", houses="houses.shp", recipe=recipe)
    values = tomllib.loads(study.to_toml(Path()))
    lines = [
        "# A headscarp study. Paths are relative to this file.",
        "# `headscarp check` tries it, and `headscarp run` runs it.",
    ]
    for name, about in described(study).items():
        if about and name != "paper_layers":
            lines += _setting(name, about, values.get(name), name in _SET and name in values)
    for name in (name for name, about in described(study).items() if not about):
        lines += ["", f"[{name}]"]
        for key, about in described(getattr(study, name)).items():
            lines += _setting(key, about, values[name].get(key), False)
    return "\n".join(lines) + "\n"


def _setting(name: str, about: str, value: object, is_set: bool) -> list[str]:
    written = _EXAMPLES[name] if not value and name in _EXAMPLES else _inline(value)
    return ["", *(f"## {line}" for line in textwrap.wrap(about, 110)), f"{'' if is_set else '# '}{name} = {written}"]


def _inline(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(key)} = {_inline(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"value": value}).removeprefix("value = ").strip()
