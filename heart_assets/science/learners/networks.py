"""Averaged Keras networks, each stopped early on a fifth of the training patients."""

import io
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError
from scipy.special import logit

from heart_assets.science.learners.base import Learner, Training, Trial, from_risks
from heart_assets.science.learners.compiled_network import (
    Architecture,
    CompiledNetwork,
    PaddedRows,
    State,
    compiled_network,
    pad_rows,
)
from heart_assets.science.learners.registry import Settings

WATCHED_SHARE = 5  # one part in this many
INPUT_STEP = 8  # a fold that lacks a rare level still fits the same compiled network


class NetworkSettings(BaseModel):
    model_config = ConfigDict(strict=True)

    layers: list[PositiveInt]
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    batch_normalisation: bool = False
    learning_rate: PositiveFloat = 0.001
    batch_size: PositiveInt = 16
    epochs: PositiveInt = 200
    patience: PositiveInt = 15
    initialisations: PositiveInt = 5
    start_at_event_rate: bool = False

    def architecture(self, inputs: int) -> Architecture:
        return Architecture(
            inputs,
            tuple(self.layers),
            self.dropout,
            self.batch_normalisation,
            self.learning_rate,
            self.batch_size,
        )


@dataclass(frozen=True)
class Ensemble:
    architecture: Architecture
    members: list[State]
    losses: list[np.ndarray]  # for each member, epochs × (training, watched)


class Networks(Learner):
    pickled = False

    def setting_names(self) -> Iterable[str]:
        return NetworkSettings.model_fields

    def check_values(self, settings: Settings) -> None:
        try:
            NetworkSettings(**settings)
        except ValidationError as error:
            problem = error.errors()[0]
            raise ValueError(f"{problem['loc'][0]}: {problem['msg']}") from None

    def fit(self, settings: Settings, training: Training) -> Ensemble:
        chosen, (count, inputs) = NetworkSettings(**settings), training.matrix.shape
        architecture = chosen.architecture(inputs + -inputs % INPUT_STEP)
        network = compiled_network(architecture)
        weight = np.ones(count) if training.weight is None else training.weight
        rows, watched = (
            pad_rows(
                _widen(training.matrix[part], architecture),
                training.outcome[part],
                weight[part],
                chosen.batch_size,
            )
            for part in training.splits(WATCHED_SHARE)[0]
        )
        members, losses = [], []
        for number in range(chosen.initialisations):
            random = np.random.default_rng([training.seed, number])
            state = network.initial_state(inputs, random)
            if chosen.start_at_event_rate:
                kernel, bias = state.trainable[-2:]
                log_odds = logit(np.average(training.outcome, weights=weight))
                state.trainable[-2:] = kernel * np.float32(0.1), np.full_like(bias, log_odds)
            best, history = train(network, state, rows, watched, chosen, random)
            members.append(best)
            losses.append(history)
        return Ensemble(architecture, members, losses)

    def risks(self, estimator: Ensemble, matrix: np.ndarray) -> np.ndarray:
        network = compiled_network(estimator.architecture)
        return network.predict(estimator.members, _widen(matrix, estimator.architecture))

    def respond_alone(self, settings: Settings, trial: Trial) -> np.ndarray:
        return from_risks(self.risks(self.fit(settings, trial.training), trial.matrix), trial.kind)

    def learning_curves(self, estimator: Ensemble) -> pd.DataFrame:
        lengths = [len(history) for history in estimator.losses]
        losses = np.vstack(estimator.losses, dtype=np.float64)
        return pd.DataFrame(
            {
                "initialisation": np.repeat(np.arange(len(lengths)), lengths),
                "epoch": np.concatenate([np.arange(length) for length in lengths]),
                "loss": losses[:, 0],
                "validation_loss": losses[:, 1],
            }
        )

    def dump(self, estimator: Ensemble) -> bytes:
        """Plain arrays in the order of the Keras model's variables."""
        first = estimator.members[0]
        layout = [estimator.architecture, len(first.trainable), len(first.other)]
        arrays = [
            array
            for member, history in zip(estimator.members, estimator.losses, strict=True)
            for array in (*member.trainable, *member.other, history)
        ]
        file = io.BytesIO()
        np.savez(file, json.dumps(layout), *arrays)
        return file.getvalue()

    def load(self, saved: bytes) -> Ensemble:
        layout, *arrays = np.load(io.BytesIO(saved)).values()
        (inputs, layers, *rest), trainable, other = json.loads(layout.item())
        each = trainable + other + 1
        members = [arrays[start : start + each] for start in range(0, len(arrays), each)]
        return Ensemble(
            Architecture(inputs, tuple(layers), *rest),
            [State(member[:trainable], member[trainable:-1], []) for member in members],
            [member[-1] for member in members],
        )


def train(
    network: CompiledNetwork,
    state: State,
    rows: PaddedRows,
    watched: PaddedRows,
    settings: NetworkSettings,
    random: np.random.Generator,
) -> tuple[State, np.ndarray]:
    """The best epoch's weights, as `EarlyStopping(restore_best_weights=True)`, and all losses."""
    count = int(rows.size)
    best, best_epoch, lowest, history = state, 0, np.inf, []
    for epoch in range(settings.epochs):
        order = np.arange(len(rows.weight), dtype=np.int32)
        random.shuffle(order[:count])
        state, losses = network.epoch(state, rows, order, watched)
        history.append(np.array(losses))
        if not np.isfinite(history[-1]).all():
            raise ValueError("the training loss is not finite")
        if history[-1][1] < lowest:
            best, best_epoch, lowest = state, epoch, history[-1][1]
        elif epoch - best_epoch >= settings.patience:
            break
    trainable, other = (list(map(np.array, group)) for group in (best.trainable, best.other))
    return State(trainable, other, []), np.array(history)


def _widen(matrix: np.ndarray, architecture: Architecture) -> np.ndarray:
    wide = np.zeros((len(matrix), architecture.inputs), dtype=np.float32)
    wide[:, : matrix.shape[1]] = matrix
    return wide
