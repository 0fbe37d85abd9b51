"""Half-basins: the ground that drains to one side of one stretch of channel."""

from dataclasses import dataclass

import numpy as np

from headscarp.arrays import Array, kernel
from headscarp.terrain.flow import OUT, Flow


@dataclass(frozen=True)
class Drainage:
    """A flow network, ready to be cut at any catchment threshold.

    `main` is the direction in which each cell's largest inflow arrives, or OUT on a ridge. The half-basins of a
    lower threshold always nest inside those of a higher one.
    """

    flow: Flow
    area: Array
    main: Array

    @classmethod
    def of(cls, flow: Flow, area: Array) -> "Drainage":
        return cls(flow, area.ravel(), _main_inflows(flow.direction.ravel(), flow.offsets, area.ravel()))

    def half_basins(self, threshold: float) -> Array:
        """A number for each cell: twice its link's number, plus one on the right bank."""
        flow = self.flow
        labels = _half_basins(flow.direction.ravel(), flow.offsets, flow.order, self.area, self.main, threshold)
        return labels.reshape(flow.direction.shape)


@kernel
def _main_inflows(direction: Array, offsets: Array, area: Array) -> Array:
    main = np.full(len(direction), OUT, np.uint8)
    for i in range(len(direction)):
        way = direction[i]
        if way != OUT:
            j = i + offsets[way]
            if main[j] == OUT or area[i] > area[j - offsets[main[j]]]:
                main[j] = way
    return main


@kernel
def _half_basins(direction: Array, offsets: Array, order: Array, area: Array, main: Array, threshold: float) -> Array:
    ON_STEM, CONFLUENCE = 1, 2
    state = np.zeros(len(direction), np.uint8)
    for i in range(len(direction)):
        if area[i] >= threshold and direction[i] != OUT and main[i + offsets[direction[i]]] != direction[i]:
            state[i + offsets[direction[i]]] = CONFLUENCE
    labels, links = np.empty(len(direction), np.int32), 0
    for i in order[::-1]:
        way = direction[i]
        j = i + offsets[way]
        if way != OUT and not state[j] & ON_STEM:
            labels[i] = labels[j]
        elif way == OUT or main[j] == way or area[i] >= threshold:
            state[i] |= ON_STEM
            if way == OUT or state[j] & CONFLUENCE:
                labels[i] = 2 * links
                links += 1
            else:
                labels[i] = labels[j]
        else:
            # Turning clockwise from the way out, the right bank comes before the way in.
            out = direction[j] if direction[j] != OUT else main[j]
            labels[i] = labels[j] + ((way + 12 - out) % 8 < (main[j] + 12 - out) % 8)
    return labels
