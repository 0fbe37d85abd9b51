"""The colours of the maps, and the same as QGIS styles. They are ordered by lightness, for colour-blind readers."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

RAMP = ("#fff7d1", "#fdd27c", "#f28e47", "#c9403a", "#66103d")
ZONE_COLOURS = {5: RAMP, 3: (RAMP[0], RAMP[2], RAMP[4])}
SPREAD_RAMP = ("#f4f4fa", "#9e9ac8", "#3f007d")
TRUST_COLOURS = ("#e8eef2", "#5e3c99", "#e69f00")
HAZARD_COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7", "#000000")
NO_HAZARD = "#ececec"


def rgba(colour: str) -> tuple[int, ...]:
    return (*bytes.fromhex(colour[1:]), 255)


def style_ramp(raster: Path, colours: Sequence[str], top: float) -> None:
    root, renderer = _raster_style("singlebandpseudocolor", classificationMin="0", classificationMax=str(top))
    shader = SubElement(SubElement(renderer, "rastershader"), "colorrampshader", colorRampType="INTERPOLATED")
    for n, colour in enumerate(colours):
        value = f"{top * n / (len(colours) - 1):.3g}"
        SubElement(shader, "item", value=value, label=value, color=colour, alpha="255")
    raster.with_suffix(".qml").write_bytes(tostring(root, "utf-8"))


def style_classes(raster: Path, names: Sequence[str], colours: Sequence[str]) -> None:
    """Classes count from 1. Their names go into a QGIS style, and into a sidecar for other GDAL programs."""
    root, renderer = _raster_style("paletted")
    palette, sidecar = SubElement(renderer, "colorPalette"), Element("PAMDataset")
    categories = SubElement(SubElement(sidecar, "PAMRasterBand", band="1"), "CategoryNames")
    SubElement(categories, "Category")
    for value, (name, colour) in enumerate(zip(names, colours), 1):
        SubElement(palette, "paletteEntry", value=str(value), label=name, color=colour, alpha="255")
        SubElement(categories, "Category").text = name
    raster.with_suffix(".qml").write_bytes(tostring(root, "utf-8"))
    raster.with_suffix(".tif.aux.xml").write_bytes(tostring(sidecar, "utf-8"))


def vector_style(field: str, names: Sequence[str], colours: Sequence[str], polygons: bool) -> str:
    root = Element("qgis", version="3.22", styleCategories="Symbology")
    renderer = SubElement(root, "renderer-v2", type="categorizedSymbol", attr=field)
    categories, symbols = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
    kind, drawer = ("fill", "SimpleFill") if polygons else ("marker", "SimpleMarker")
    for n, (name, colour) in enumerate(zip(names, colours)):
        SubElement(categories, "category", value=name, label=name, symbol=str(n), render="true")
        layer = SubElement(SubElement(symbols, "symbol", name=str(n), type=kind, alpha="1"), "layer", {"class": drawer})
        options = SubElement(layer, "Option", type="Map")
        for key, value in (("color", ",".join(map(str, rgba(colour)))), ("outline_style", "no")):
            SubElement(options, "Option", name=key, value=value, type="QString")
    return tostring(root, "unicode")


def _raster_style(kind: str, **attributes: str) -> tuple[Element, Element]:
    root = Element("qgis", version="3.22")
    return root, SubElement(SubElement(root, "pipe"), "rasterrenderer", attributes, type=kind, band="1", opacity="1")
