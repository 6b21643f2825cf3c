"""scikit-learn's gradient boosting. Its search boosts all candidates side by side."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier

from heart_assets.science.learners.base import (
    Learner,
    Response,
    Responses,
    Training,
    Trial,
    group_by,
    without,
)
from heart_assets.science.learners.registry import Settings
from heart_assets.science.learners.tree_builder import (
    SEED_LIMIT,
    SHAPE_SETTINGS,
    Grower,
    HalfBinomialLoss,
    Shape,
    subsample_mask,
)

SAMPLING = ("random_state", "subsample")
COVERED = {"n_estimators", "learning_rate", *SHAPE_SETTINGS, *SAMPLING}
Chain = tuple[Shape, float]  # with its learning rate
LOSS = HalfBinomialLoss()


class GradientBoosting(Learner):
    """With the setting `max_bins`, scikit-learn's histogram version."""

    def build(self, settings: Settings, seed: int) -> Any:
        seeded: Settings = {"random_state": seed} | settings
        if "max_bins" not in settings:
            return GradientBoostingClassifier(**seeded)
        return HistGradientBoostingClassifier(
            max_iter=settings.get("n_estimators", 100),
            early_stopping=False,  # its own would split a patient's rows
            **without(seeded, "n_estimators"),
        )

    def setting_names(self) -> Iterable[str]:
        return [*super().setting_names(), "max_bins"]

    def respond_in_turn(self, path: list[Settings], trial: Trial) -> Iterator[np.ndarray]:
        training, matrix, kind = trial
        model = self.build(path[0], training.seed)
        if self.has_shortcut(path[0]):
            shape = Shape.of(model, "best", "squared_error", training.matrix)
            stages = _boost(model, [(shape, model.learning_rate)], training, matrix)
            for done, size in pairwise([0, *(step["n_estimators"] for step in path)]):
                yield _response(next(islice(stages, size - done - 1, None))[0].copy(), kind)
            return
        size_name = "max_iter" if "max_bins" in path[0] else "n_estimators"
        for settings in path:
            model.set_params(warm_start=True, **{size_name: settings["n_estimators"]})
            model.fit(training.matrix, training.outcome, **training.fit_options)
            yield self.risks(model, matrix)

    def has_shortcut(self, settings: Settings) -> bool:
        return settings.keys() <= COVERED

    def respond_together(self, candidates: dict[int, Settings], trial: Trial) -> Responses:
        training, matrix, kind = trial
        for group in group_by(candidates, lambda settings: [settings.get(n) for n in SAMPLING]):
            chains: dict[Chain, int] = {}
            wanted = defaultdict(list)
            for index, settings in group.items():
                model = self.build(settings, training.seed)
                shape = Shape.of(model, "best", "squared_error", training.matrix)
                chain = chains.setdefault((shape, model.learning_rate), len(chains))
                wanted[model.n_estimators].append((index, chain))
            stages = _boost(model, list(chains), training, matrix)
            for size, log_odds in zip(range(1, max(wanted) + 1), stages, strict=False):
                for index, chain in wanted.get(size, ()):
                    yield index, _response(log_odds[chain].copy(), kind)


def _response(log_odds: np.ndarray, kind: Response) -> np.ndarray:
    if kind == "risk":
        return LOSS.predict_proba(log_odds)[:, 1]
    return log_odds >= 0 if kind == "call" else log_odds


def _boost(
    model: GradientBoostingClassifier, chains: list[Chain], training: Training, matrix: np.ndarray
) -> Iterator[np.ndarray]:
    """Held-out log odds (chains × rows) after each stage. The chains share their random draws."""
    rows, outcome = len(training.outcome), training.outcome.astype(np.float64)
    weight = np.ones(rows) if training.weight is None else training.weight
    columns = np.asfortranarray(training.matrix, dtype=np.float32)
    everyone = np.vstack([training.matrix, matrix], dtype=np.float32)
    growers = [Grower(shape, columns) for shape, _ in chains]
    rates = np.array([[rate] for _, rate in chains])
    outcomes = np.tile(outcome, len(chains))

    totals = np.bincount(training.outcome, training.weight)
    prior = LOSS.link.link(np.array([totals[1] / totals.sum()]))[0]
    log_odds = np.full((len(chains), len(everyone)), prior)
    leaves = np.empty(log_odds.shape, dtype=np.intp)
    random, in_bag = np.random.RandomState(model.random_state), np.ones(rows, dtype=bool)
    while True:
        if model.subsample < 1:
            in_bag = subsample_mask(rows, max(1, int(model.subsample * rows)), random)
        draw, bag_weight = random.randint(0, SEED_LIMIT), (weight * in_bag)[:]
        residuals = -LOSS.gradient(outcomes, log_odds[:, :rows].ravel()).reshape(-1, rows)
        nodes = 0
        for chain, grower in enumerate(growers):
            tree = grower.grow(residuals[chain, :, None], bag_weight, draw)
            np.add(tree.apply(everyone), nodes, out=leaves[chain])
            nodes += tree.node_count
        bag = np.flatnonzero(in_bag)
        steps = _newton_steps(
            leaves.take(bag, axis=1), nodes, residuals.take(bag, axis=1), outcome[bag], weight[bag]
        )
        log_odds += rates * steps.take(leaves)
        yield log_odds[:, rows:]


def _newton_steps(
    leaves: np.ndarray, nodes: int, residuals: np.ndarray, outcome: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Each leaf's value, summed in the library's order: a last bit can decide a later split."""
    risks = outcome - residuals
    # A leading zero for each node makes `reduceat` add up a leaf exactly as `sum` would.
    terms = np.zeros((3, nodes + leaves.size))
    terms[0, nodes:] = (residuals * weight).ravel()
    terms[1, nodes:] = (risks * (1 - risks) * weight).ravel()
    terms[2, nodes:].reshape(leaves.shape)[:] = weight
    keys = np.concatenate([np.arange(nodes), leaves.ravel()]).astype(np.min_scalar_type(nodes))
    order = keys.argsort(kind="stable")
    sums = np.add.reduceat(terms.take(order, axis=1), np.flatnonzero(order < nodes), axis=1)
    gradient, curvature = sums[:2] / np.where(sums[2] > 0, sums[2], 1)
    return np.divide(gradient, curvature, out=np.zeros(nodes), where=abs(curvature) >= 1e-150)
