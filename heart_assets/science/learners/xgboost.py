"""XGBoost. Its search bins the rows once and scores prefixes of the longest model."""

from xgboost import Booster, QuantileDMatrix, XGBClassifier

from heart_assets.science.learners.base import (
    Learner,
    Responses,
    Trial,
    from_risks,
    group_by,
    is_count,
    without,
)
from heart_assets.science.learners.registry import Settings

SAMPLING = {"subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode"}
COVERED = SAMPLING | {
    "n_estimators",
    "learning_rate",
    "max_depth",
    "min_child_weight",
    "max_delta_step",
    "gamma",
    "reg_alpha",
    "reg_lambda",
    "scale_pos_weight",
    "random_state",
}


class _UnnamedBooster(Booster):
    def _assign_dmatrix_features(self, data: object) -> None:
        """Skips comparing column names before each tree, which takes longer than a small tree."""


class XGBoost(Learner):
    pickled = False

    def build(self, settings: Settings, seed: int) -> XGBClassifier:
        return XGBClassifier(**{"random_state": seed} | settings | {"n_jobs": 1, "verbosity": 0})

    def dump(self, estimator: XGBClassifier) -> bytes:
        return bytes(estimator.get_booster().save_raw("ubj"))

    def load(self, saved: bytes) -> XGBClassifier:
        estimator = self.build({}, 0)
        estimator.load_model(bytearray(saved))
        estimator.get_booster().set_param({"nthread": 1})
        return estimator

    def has_shortcut(self, settings: Settings) -> bool:
        return settings.keys() <= COVERED and is_count(settings.get("n_estimators", 1))

    def respond_together(self, candidates: dict[int, Settings], trial: Trial) -> Responses:
        training, matrix, kind = trial
        binned = QuantileDMatrix(
            training.matrix, training.outcome, weight=training.weight, nthread=1
        )
        for group in group_by(candidates, _what_shapes_trees):
            models = {index: self.build(found, training.seed) for index, found in group.items()}
            sizes = {index: model.get_num_boosting_rounds() for index, model in models.items()}
            booster = _UnnamedBooster(next(iter(models.values())).get_xgb_params(), [binned])
            for stage in range(max(sizes.values())):
                booster.update(binned, stage)
            for index, size in sizes.items():
                risks = booster.inplace_predict(matrix, iteration_range=(0, size))
                yield index, from_risks(risks, kind)


def _what_shapes_trees(settings: Settings) -> Settings:
    if all(settings.get(name) in (None, 1) for name in SAMPLING):
        return without(settings, "n_estimators", "random_state")  # nothing is drawn
    return without(settings, "n_estimators")
