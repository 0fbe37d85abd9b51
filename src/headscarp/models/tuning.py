"""Searching a learner's settings by cross-validation inside its training rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from headscarp.models.learners import Problem
from headscarp.stats.ranking import auc

Space = Mapping[str, Sequence[Any]]
Objective = Callable[[dict[str, Any]], float]
Found = tuple[dict[str, Any], list[float]]  # the best settings, and the best score after each round
_PATIENCE, _GAIN = 8, 1e-4  # the swarm has converged after so many rounds without so much gain


def cross_validated(fit: Callable[..., Any], problem: Problem, settings: Mapping[str, Any]) -> Objective:
    """The mean AUC over five folds, as a function of the settings that are searched."""
    folds = replace(problem, ranking_only=True).folds(5)

    def objective(tried: dict[str, Any]) -> float:
        scores = [(fit(train, **{**settings, **tried})(test.x), test) for train, test in folds]
        return float(np.mean([auc(s, test.weight * (1 - test.y), test.weight * test.y) for s, test in scores]))

    return objective


def grid_search(objective: Objective, space: Space) -> Found:
    candidates = [dict(zip(space, values)) for values in product(*space.values())]
    scores = [objective(candidate) for candidate in candidates]
    return candidates[np.argmax(scores)], np.maximum.accumulate(scores).tolist()


def swarm(objective: Objective, space: Space, particles: int, iterations: int, rng: np.random.Generator) -> Found:
    """Particle swarm optimisation with Clerc's constriction.

    Particles move freely but are scored at the nearest point of `space`, and no point is scored twice.
    """

    def settings(point: Sequence[int]) -> dict[str, Any]:
        return {name: values[n] for (name, values), n in zip(space.items(), point)}

    score = cache(lambda point: objective(settings(point)))
    last = np.array([len(values) - 1 for values in space.values()])
    position = rng.uniform(-0.5, last + 0.5, (max(particles, 1), len(last))).clip(0, last)
    velocity, own_best, own_score = np.zeros_like(position), position.copy(), np.full(len(position), -np.inf)
    history: list[float] = []
    for _ in range(max(iterations, 1)):
        scores = np.array([score(tuple(point)) for point in position.round().astype(int).tolist()])
        better = scores > own_score
        own_best[better], own_score[better] = position[better], scores[better]
        history.append(float(own_score.max()))
        if len(history) > _PATIENCE and history[-1] - history[-1 - _PATIENCE] < _GAIN:
            break
        pulls = rng.random((2, *position.shape)) * [own_best - position, own_best[own_score.argmax()] - position]
        velocity = 0.7298 * (velocity + 2.05 * pulls.sum(0))
        position = (position + velocity).clip(0, last)
    return settings(own_best[own_score.argmax()].round().astype(int).tolist()), history
