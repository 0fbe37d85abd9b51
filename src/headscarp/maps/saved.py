"""The model file: a fitted model with all that it takes to map other ground, as JSON and raw numbers."""

from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from headscarp.arrays import Array
from headscarp.dataset import Factor
from headscarp.errors import InputError
from headscarp.io import archive
from headscarp.maps.trust import Applicability
from headscarp.maps.zones import NAMES, Zones
from headscarp.models.encoding import Curves
from headscarp.models.model import Model
from headscarp.models.predictors import STORABLE, Blend

FORMAT_VERSION = 1
MODEL_TYPES = (Model, Factor, Curves, *STORABLE)


@dataclass(frozen=True)
class SavedModel:
    """`study` holds the settings that define the factors and the units, the cell size among them."""

    hazard: str
    model: Model
    zones: Zones
    study: dict[str, Any]
    applicability: Applicability | None = None

    def save(self, path: Path) -> None:
        path.write_bytes(archive.dumps({"format_version": FORMAT_VERSION, "saved": self}))

    @classmethod
    def load(cls, path: Path) -> "SavedModel":
        """Compiled code does not check its indices, so every array is checked here before any is used."""
        try:
            stored = archive.loads(path.read_bytes(), (cls, Zones, Applicability, *MODEL_TYPES))
            if stored["format_version"] != FORMAT_VERSION:
                raise ValueError(f"its format is {stored['format_version']}, and this release reads {FORMAT_VERSION}")
            saved = stored["saved"]
            if not (isinstance(saved, cls) and saved._is_sound()):
                raise ValueError("its arrays do not fit together")
        except (OSError, ValueError, TypeError, LookupError, AttributeError) as error:
            raise InputError(
                f"{path} is not a headscarp model, is damaged, or is from a later release ({error}). "
                "Give the model.headscarp of a finished run"
            ) from None
        return saved

    def aligned(self, factors: tuple[Factor, ...], values: Array) -> Array:
        """Another ground's values in the model's order and class numbers. A class that it never saw is a gap."""
        rows = {factor.name: row for row, factor in enumerate(factors)}
        result = np.full((len(self.model.factors), values.shape[1]), np.nan, np.float32)
        for row, factor in enumerate(self.model.factors):
            if factor.name in rows:
                result[row], other = values[rows[factor.name]], factors[rows[factor.name]]
                if factor.kind == "class":
                    known = {name: n for n, name in enumerate(factor.classes)}
                    result[row] = np.array([*(known.get(c, np.nan) for c in other.classes), np.nan])[other.classify(result[row])]
        return result

    def _is_sound(self) -> bool:
        model, trust = self.model, self.applicability
        rows = len(model.factors)
        sound = model.inputs.is_sound(rows) and _predictor_is_sound(model.predictor, len(model.inputs.source))
        sound = sound and (trust is None or trust.space.is_sound(rows)) and len(self.zones.edges) + 1 in NAMES
        named = isinstance(self.hazard, str) and all(isinstance(factor.name, str) for factor in model.factors)
        blank = np.zeros((rows, 2), np.float32)
        return sound and named and np.isfinite(model.predict(blank)).all() and (not trust or len(trust(blank, model.factors)) == 2)


def is_storable(value: Any) -> bool:
    """False where the user's own classifier is inside."""
    if is_dataclass(value):
        return isinstance(value, MODEL_TYPES) and all(is_storable(getattr(value, f.name)) for f in fields(value))
    return all(map(is_storable, value)) if isinstance(value, tuple) else True


def _predictor_is_sound(predictor: Any, inputs: int) -> bool:
    if isinstance(predictor, Blend):
        return all(_predictor_is_sound(member, inputs) for member in predictor.members)
    return isinstance(predictor, STORABLE) and (not hasattr(predictor, "is_sound") or predictor.is_sound(inputs))
