"""The kernel that evaluates piecewise linear terms."""

import numpy as np

import combinator.plugin as cb


@cb.kernel
def add_terms(
    values: cb.Floats,
    nodes: cb.Floats,
    starts: cb.Ints,
    pointers: cb.Ints,
    slots: cb.Ints,
    heights: cb.Floats,
    design: cb.Floats,
) -> None:
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            cell, node, last = values[row, column], starts[column], starts[column + 1] - 2
            onward = 0.0
            if np.isnan(cell) or last < node:
                node = last + 1
            elif cell >= nodes[last]:
                node = last
            elif cell > nodes[node]:
                while last - node > 1:
                    middle = (node + last) // 2
                    node, last = (middle, last) if nodes[middle] <= cell else (node, middle)
                onward = (cell - nodes[node]) / (nodes[last] - nodes[node])
            for entry in range(pointers[node], pointers[node + 1]):
                design[row, slots[entry]] += (1 - onward) * heights[entry]
            if onward:
                for entry in range(pointers[node + 1], pointers[node + 2]):
                    design[row, slots[entry]] += onward * heights[entry]
