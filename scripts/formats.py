"""Write this release's stored formats into tests/formats, from the demo: `python scripts/formats.py`."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import rasterio

import headscarp as hs
from headscarp.demo import write_inputs

# Small ones, that between them hold every kind of predictor.
MODELS = ("rf:n_estimators=2,max_depth=4", "mlp:hidden_layer_sizes=4", "svm", "ensemble:trees=20")

folder = Path(__file__).parents[1] / "tests" / "formats" / hs.__version__
folder.mkdir(parents=True)
with tempfile.TemporaryDirectory() as scratch:
    out = Path(scratch)
    study = write_inputs(out).with_(hazards="collapse", samplers="random", terrain_factors=["slope", "aspect", "twi"])
    for model in MODELS:
        result, name = study.with_(models=model, maps_only=model != MODELS[-1]).run(out), model.partition(":")[0]
        shutil.copy(out / "collapse/model.headscarp", folder / f"{name}.headscarp")
        with rasterio.open(result.map_path("collapse")) as file:
            np.savetxt(folder / f"{name}.txt", file.read(1)[::40, ::40], "%.6f")
    for name in ("study.toml", "summary.json"):
        shutil.copy(out / name, folder)
