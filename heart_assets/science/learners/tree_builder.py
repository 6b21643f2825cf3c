"""The only use of scikit-learn's private tree API: its builder, without an estimator around it.

A small tree takes less time to grow than an estimator takes to check its input. Tests hold
everything here to the public estimators, bit for bit.
"""

from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from sklearn._loss.loss import HalfBinomialLoss
from sklearn.ensemble._gradient_boosting import _random_sample_mask as subsample_mask
from sklearn.tree._classes import CRITERIA_CLF, CRITERIA_REG, DENSE_SPLITTERS
from sklearn.tree._tree import DepthFirstTreeBuilder, Tree

__all__ = ["SEED_LIMIT", "Grower", "HalfBinomialLoss", "Shape", "subsample_mask"]

SEED_LIMIT = np.iinfo(np.int32).max
SHAPE_SETTINGS = {"max_depth", "min_samples_split", "min_samples_leaf", "max_features"}
PURE = np.finfo(np.float64).eps  # the builder leaves a node of this impurity alone


@dataclass(frozen=True)
class Shape:
    """A tree's settings as the builder sees them. Equal shapes grow equal trees."""

    splitter: str
    criterion: str
    features: int
    smallest_leaf: int
    smallest_split: int
    depth: int

    @classmethod
    def of(cls, estimator: Any, splitter: str, criterion: str, matrix: np.ndarray) -> "Shape":
        rows, columns = matrix.shape
        leaf, split = (
            size if isinstance(size, int) else ceil(size * rows)
            for size in (estimator.min_samples_leaf, estimator.min_samples_split)
        )
        named = {None: columns, "sqrt": np.sqrt(columns), "log2": np.log2(columns)}
        features = named.get(estimator.max_features, estimator.max_features)
        if isinstance(estimator.max_features, float):
            features *= columns
        depth = estimator.max_depth or SEED_LIMIT
        return cls(splitter, criterion, max(1, int(features)), leaf, max(split, 2 * leaf), depth)

    def would_grow(self, tree: Tree, grown_as: "Shape") -> bool:
        """Whether `tree`, grown under other limits of depth and split size, is this shape's too.

        It is if both would try to split the same nodes, since each try draws random numbers.
        """
        if tree.max_depth > self.depth:
            return False
        if self.smallest_split == grown_as.smallest_split and tree.max_depth < min(
            self.depth, grown_as.depth
        ):
            return True
        rows, depth = tree.n_node_samples, tree.compute_node_depths()
        ours, theirs = (
            (rows >= shape.smallest_split) & (depth <= shape.depth) for shape in (self, grown_as)
        )
        return not ((ours != theirs) & (tree.impurity > PURE)).any()


class _Draw:
    """Stands in for a random state, of which the splitter asks one number for each tree."""

    value = 0

    def randint(self, low: int, high: int) -> int:
        return self.value


class Grower:
    """Grows any number of trees of one shape on one float32 matrix."""

    def __init__(self, shape: Shape, matrix: np.ndarray) -> None:
        self.matrix, self.draw = matrix, _Draw()
        classifies = shape.criterion in CRITERIA_CLF
        self.classes = np.array([2 if classifies else 1], dtype=np.intp)
        criterion = (
            CRITERIA_CLF[shape.criterion](1, self.classes)
            if classifies
            else CRITERIA_REG[shape.criterion](1, len(matrix))
        )
        splitter = DENSE_SPLITTERS[shape.splitter](
            criterion, shape.features, shape.smallest_leaf, 0.0, self.draw, None
        )
        self.builder = DepthFirstTreeBuilder(
            splitter, shape.smallest_split, shape.smallest_leaf, 0.0, shape.depth, 0.0
        )

    def grow(self, target: np.ndarray, weight: np.ndarray | None, draw: int) -> Tree:
        """`target` is a float64 column; `draw` is the tree's one number below SEED_LIMIT."""
        self.draw.value = draw
        tree = Tree(self.matrix.shape[1], self.classes, 1)
        self.builder.build(tree, self.matrix, target, weight, None)
        return tree
