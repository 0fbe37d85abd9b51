"""Minjiang's experiment at its own size, on simulated units: 3 hazards, 6 samplers, 5 models and 5 seeds."""

import warnings
from collections.abc import Callable
from itertools import product
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy import ndimage

from benchmarks.inputs import Inputs
from benchmarks.measure import Rows, headscarp, measure, met, row
from headscarp.models import learners

UNITS, POSITIVES = 268_044, {"slide": 2428, "collapse": 928, "flow": 51}
SAMPLERS = ("task-specific", "easy", "hard", "random", "outside-buffer", "buffer-ring")
MODELS = {
    "rf": learners.FOREST,
    "brt": learners.BOOSTED_TREES,
    "mlp": learners.NETWORK,
    "svm": learners.SUPPORT_VECTORS,
    "lr": learners.LOGISTIC,
}


def _files(inputs: Inputs) -> tuple[Path, Path]:
    rng, xy = np.random.default_rng(0), 470.0 * np.array(np.divmod(np.arange(UNITS), 518)) + [[4e5], [28e5]]
    x = np.array([ndimage.gaussian_filter(rng.normal(size=(518, 518)), 0.5 + n / 3).ravel()[:UNITS] for n in range(15)])
    x /= x.std(1, keepdims=True)
    units = gpd.GeoDataFrame({f"f{n}": row for n, row in enumerate(x)}, geometry=shapely.box(*xy, *xy + 470), crs=32650)
    chances = [np.exp(0.7 * x[n] + 0.5 * x[n + 3] - 0.3 * x[n + 6] ** 2) for n in range(3)]
    hit = np.concatenate([rng.choice(UNITS, n, False, p / p.sum()) for n, p in zip(POSITIVES.values(), chances)])
    points = gpd.GeoDataFrame(
        {"kind": np.repeat(list(POSITIVES), list(POSITIVES.values()))},
        geometry=shapely.points(xy[:, hit].T + 200),
        crs=32650,
    )
    return inputs.made("basin.gpkg", units.to_file), inputs.made("hazards.gpkg", points.to_file)


def minjiang(inputs: Inputs) -> Rows:
    files, out = _files(inputs), inputs.fresh("minjiang")
    lists = [
        *(f"--sampler={name}" for name in SAMPLERS),
        *(f"--model={name}" + ":scaling=min-max" * (name == "lr") for name in MODELS),
    ]
    ours = headscarp(
        "compare",
        *files,
        "--hazard-field",
        "kind",
        *lists,
        "--seeds",
        5,
        "--folds",
        "none",
        "--maps-only",
        "-o",
        out,
        repeats=1,
    )
    theirs = measure(_plain_script, *files, repeats=1)
    both = pd.read_csv(out / "comparison.csv").merge(theirs.answer).query("hazard != 'flow'")
    gap = (both["sample_auc"] - both["auc"]).abs().mean()
    yield row(
        "Minjiang's experiment: sample scores and capture of 450 fits",
        ours,
        "a scikit-learn script",
        theirs,
        3,
        gap < 0.02,
        f"sample AUCs differ by {gap:.3f} on average",
    )


def comparison(inputs: Inputs) -> Rows:
    ours = headscarp(
        "compare",
        *_files(inputs),
        "--hazard-field",
        "kind",
        "--hazard",
        "slide",
        "-o",
        inputs.fresh("basin"),
        repeats=1,
    )
    yield (
        f"`compare` with its report, 24 entries on {UNITS:,} units",
        str(ours),
        "",
        "",
        f"6 GiB: {met(ours.megabytes < 6 * 1074)}",
        "",
    )


def _plain_script(units_file: Path, points_file: Path) -> Callable[[], pd.DataFrame]:
    from joblib import Parallel, delayed

    def work() -> pd.DataFrame:
        units, points = gpd.read_file(units_file), gpd.read_file(points_file)
        x = units.drop(columns="geometry").to_numpy()
        x = (x - x.min(0)) / np.ptp(x, axis=0)
        hit = points.sjoin(units).groupby("kind")["index_right"].unique()
        pool, jobs = np.setdiff1d(units.index, np.concatenate(hit.tolist())), []
        for hazard, positives in hit.items():
            ranked, n = pool[np.argsort(np.linalg.norm(x[pool] - x[positives].mean(0), axis=1))], len(positives)
            inner, outer = (units.sindex.query(units.geometry[positives], "dwithin", distance=d)[1] for d in (500, 750))
            for sampler, seed in product(SAMPLERS, range(5)):
                rng, ends = np.random.default_rng(seed), round(0.35 * n)
                fixed = {
                    "easy": ranked[-n:],
                    "hard": ranked[:n],
                    "task-specific": np.append(ranked[:ends], ranked[-ends:]),
                }.get(sampler, pool[:0])
                allowed = (
                    np.intersect1d(pool, outer)
                    if sampler == "buffer-ring"
                    else np.setdiff1d(pool, inner if "buffer" in sampler else fixed)
                )
                rows = np.concatenate([positives, fixed, rng.choice(allowed, n - len(fixed), replace=False)])
                jobs += [
                    delayed(_fit_and_score)(x, rows, name, seed, {"hazard": hazard, "sampler": sampler})
                    for name in MODELS
                ]
        return pd.DataFrame(Parallel(-1)(jobs)).groupby(["hazard", "sampler", "model"], as_index=False).mean()

    return work


def _fit_and_score(x: np.ndarray, rows: np.ndarray, name: str, seed: int, labels: dict) -> dict:
    from sklearn import ensemble, linear_model, metrics, model_selection, neural_network, svm

    warnings.simplefilter("ignore")
    kinds = (
        ensemble.RandomForestClassifier,
        ensemble.GradientBoostingClassifier,
        neural_network.MLPClassifier,
        svm.SVC,
        linear_model.LogisticRegression,
    )
    y = np.repeat([1, 0], len(rows) // 2)
    train, test = model_selection.train_test_split(np.arange(len(rows)), test_size=0.3, stratify=y, random_state=seed)
    settings = {**MODELS[name].preset(int(y[train].sum())), **({"probability": True} if name == "svm" else {})}
    scores = (
        dict(zip(MODELS, kinds))[name](random_state=seed, **settings)
        .fit(x[rows[train]], y[train])
        .predict_proba(x)[:, 1]
    )
    places = np.argsort(np.argsort(-scores))[rows[y == 1]] / len(x)
    found = {
        "auc": metrics.roc_auc_score(y[test], scores[rows[test]]),
        "f1": metrics.f1_score(y[test], scores[rows[test]] > 0.5),
    }
    return {**labels, "model": name, **found, "c10": (places < 0.1).mean(), "a80": np.quantile(places, 0.8)}
