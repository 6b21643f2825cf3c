"""Random forests and extra trees. Their search grows each distinct tree once."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.utils.class_weight import compute_class_weight

from heart_assets.science.learners.base import Learner, Responses, Training, Trial, group_by
from heart_assets.science.learners.registry import Settings
from heart_assets.science.learners.tree_builder import SEED_LIMIT, SHAPE_SETTINGS, Grower, Shape

SAMPLING = ("random_state", "bootstrap", "class_weight")
COVERED = {"n_estimators", "criterion", *SHAPE_SETTINGS, *SAMPLING}


class Forest(Learner):
    estimator_class: type
    splitter: str

    def build(self, settings: Settings, seed: int) -> Any:
        return self.estimator_class(**{"random_state": seed} | settings | {"n_jobs": 1})

    def has_shortcut(self, settings: Settings) -> bool:
        return settings.keys() <= COVERED and settings.get("class_weight") in (None, "balanced")

    def respond_in_turn(self, path: list[Settings], trial: Trial) -> Iterator[np.ndarray]:
        """One by one: forests with other leaves share no tree, and the later ones cost most."""
        for settings in path:
            yield next(self.respond([settings], trial))[1]

    def respond_together(self, candidates: dict[int, Settings], trial: Trial) -> Responses:
        training, matrix, kind = trial
        columns = np.asfortranarray(training.matrix, dtype=np.float32)
        held_out = np.ascontiguousarray(matrix, dtype=np.float32)
        for group in group_by(candidates, lambda settings: [settings.get(n) for n in SAMPLING]):
            wanted: dict[Shape, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
            for index, settings in group.items():
                forest = self.build(settings, training.seed)
                shape = Shape.of(forest, self.splitter, forest.criterion, columns)
                wanted[shape][forest.n_estimators].append(index)
            sizes = {shape: set(by_size) for shape, by_size in wanted.items()}
            for shape, size, votes in _vote(forest, sizes, columns, training, held_out):
                response = votes.argmax(axis=1) if kind == "call" else votes[:, 1]
                yield from ((index, response) for index in wanted[shape][size])


class RandomForest(Forest):
    estimator_class = RandomForestClassifier
    splitter = "best"


class ExtraTrees(Forest):
    estimator_class = ExtraTreesClassifier
    splitter = "random"


def _vote(
    forest: Any,
    sizes: dict[Shape, set[int]],
    columns: np.ndarray,
    training: Training,
    held_out: np.ndarray,
) -> Iterator[tuple[Shape, int, np.ndarray]]:
    """Both classes' mean votes, for each shape at each of its numbers of trees."""
    target = training.outcome.astype(np.float64).reshape(-1, 1)
    # Shapes of one family differ only in where they stop, so they often grow the same tree.
    families = defaultdict(list)
    for shape in sorted(sizes, key=lambda shape: (-shape.depth, shape.smallest_split)):
        totals = np.zeros((len(held_out), 2))
        families[shape.criterion, shape.features, shape.smallest_leaf].append(
            (shape, Grower(shape, columns), totals, sizes[shape], max(sizes[shape]))
        )
    largest = max(map(max, sizes.values()))
    for size, (weight, draw) in enumerate(_samples(forest, training, largest), 1):
        for family in families.values():
            grown: list[tuple[Shape, Any, np.ndarray]] = []
            for shape, grower, totals, wanted, last in family:
                if size > last:
                    continue
                for other, tree, votes in reversed(grown):  # noqa: B007
                    if shape.would_grow(tree, other):
                        break
                else:
                    tree = grower.grow(target, weight, draw)
                    votes = tree.predict(held_out)
                    grown.append((shape, tree, votes))
                totals += votes
                if size in wanted:
                    yield shape, size, totals / size


def _samples(
    forest: Any, training: Training, trees: int
) -> Iterator[tuple[np.ndarray | None, int]]:
    """Each tree's row weights and random number, drawn as the forest draws them."""
    weight, rows = training.weight, len(training.outcome)
    if forest.class_weight == "balanced":
        balance = compute_class_weight(
            "balanced", classes=np.arange(2), y=training.outcome, sample_weight=weight
        )[training.outcome]
        weight = balance if weight is None else weight * balance
    chances = None if weight is None else weight / weight.sum()
    random = np.random.RandomState(forest.random_state)
    for seed in random.randint(SEED_LIMIT, size=trees).tolist():
        if forest.bootstrap:
            random.seed(seed)
            drawn = (
                random.randint(0, rows, rows)
                if chances is None
                else random.choice(rows, rows, p=chances)
            )
            weight = np.bincount(drawn, minlength=rows).astype(np.float64)
        random.seed(seed)
        # The builder reads the `base` of its weights, which only a view has.
        yield None if weight is None else weight[:], random.randint(0, SEED_LIMIT)
