"""One Keras network, with its training epoch and its prediction each compiled once.

Rows are padded and masked to a few fixed shapes, so every fold and initialisation reuses the
compiled code.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

PREDICTION_ROWS = 512
TRUNCATED_SD = 0.87962566103423978  # of a standard normal cut off at 2


@contextmanager
def _environment(**variables: str) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
            if name in before:
                os.environ[name] = before[name]


# Keras would read and write ~/.keras, and XLA would start a thread for each core.
with (
    TemporaryDirectory() as _folder,
    _environment(KERAS_BACKEND="jax", KERAS_HOME=_folder, JAX_PLATFORMS="cpu", PJRT_NPROC="1"),
):
    import jax

    jax.config.update("jax_cpu_enable_async_dispatch", False)
    jax.devices()
    import keras

COMPILER_OPTIONS: dict[str, Any] = {"xla_cpu_multi_thread_eigen": False}


class Architecture(NamedTuple):
    inputs: int
    layers: tuple[int, ...]
    dropout: float
    batch_normalisation: bool
    learning_rate: float
    batch_size: int


class State(NamedTuple):
    trainable: list[Any]
    other: list[Any]  # moving averages and dropout seeds
    optimiser: list[Any]


class PaddedRows(NamedTuple):
    """Padded at the end; only the first `size` are real."""

    matrix: Any
    outcome: Any
    weight: Any
    size: Any


def keras_model(architecture: Architecture) -> Any:
    """With zeros for weights: each initialisation brings its own."""
    stack = [keras.Input((architecture.inputs,))]
    for units in architecture.layers:
        stack.append(keras.layers.Dense(units, "relu", kernel_initializer="zeros"))
        if architecture.batch_normalisation:
            stack.append(keras.layers.BatchNormalization())
        if architecture.dropout:
            stack.append(keras.layers.Dropout(architecture.dropout, seed=0))
    stack.append(keras.layers.Dense(1, "sigmoid", kernel_initializer="zeros"))
    return keras.Sequential(stack)


def pad(array: np.ndarray, length: int) -> np.ndarray:
    padded = np.zeros((length, *array.shape[1:]), dtype=np.float32)
    padded[: len(array)] = array
    return padded


def pad_rows(matrix: np.ndarray, outcome: np.ndarray, weight: np.ndarray, unit: int) -> PaddedRows:
    """Pads to `unit` times a power of two, which folds of about one size then share."""
    length = unit << ((len(outcome) - 1) // unit).bit_length()
    size = np.int32(len(outcome))
    return jax.device_put(
        PaddedRows(pad(matrix, length), pad(outcome[:, None], length), pad(weight, length), size)
    )


class CompiledNetwork:
    def __init__(self, architecture: Architecture) -> None:
        if keras.backend.backend() != "jax":
            raise RuntimeError("Keras is already loaded with a backend other than JAX")
        self.batch_size = architecture.batch_size
        self.model = keras_model(architecture)
        self.optimiser = keras.optimizers.Adam(architecture.learning_rate)
        self.optimiser.build(self.model.trainable_variables)
        self.epoch = jax.jit(self._epoch, compiler_options=COMPILER_OPTIONS)
        self._predict = jax.jit(self._infer, compiler_options=COMPILER_OPTIONS)

    def initial_state(self, inputs: int, random: np.random.Generator) -> State:
        """Keras's `he_normal`, drawn with NumPy: JAX would compile a sampler for each shape.

        Inputs beyond the first `inputs` are padding, and their weights stay zero.
        """

        def start(variable: Any) -> np.ndarray:
            if variable.name == "seed_generator_state":
                return np.array([random.integers(2**31), 0], dtype=variable.dtype)
            if variable.name != "kernel":
                return np.asarray(variable.value)
            first = variable is self.model.trainable_variables[0]
            fan_in = inputs if first else variable.shape[0]
            truncated = ndtri(random.uniform(ndtr(-2), ndtr(2), (fan_in, variable.shape[1])))
            return pad(truncated * np.sqrt(2 / fan_in) / TRUNCATED_SD, variable.shape[0])

        groups = (
            self.model.trainable_variables,
            self.model.non_trainable_variables,
            self.optimiser.variables,
        )
        return State(*([start(variable) for variable in group] for group in groups))

    def predict(self, members: list[State], matrix: np.ndarray) -> np.ndarray:
        """The members' mean risk. Blocks of one size give a row the same sums in any batch."""
        members = jax.device_put([member._replace(optimiser=[]) for member in members])
        risks = np.zeros(len(matrix))
        for start in range(0, len(matrix), PREDICTION_ROWS):
            block = pad(matrix[start : start + PREDICTION_ROWS], PREDICTION_ROWS)
            totals = risks[start : start + PREDICTION_ROWS]
            for member in members:
                totals += np.asarray(self._predict(member, block))[: len(totals), 0]
        return risks / len(members)

    def _infer(self, state: State, matrix: Any) -> Any:
        return self.model.stateless_call(state.trainable, state.other, matrix, training=False)[0]

    def _batch_loss(
        self, trainable: list[Any], other: list[Any], batch: PaddedRows
    ) -> tuple[Any, Any]:
        real = jax.numpy.arange(self.batch_size) < batch.size
        risks, other = self.model.stateless_call(
            trainable, other, batch.matrix, training=True, mask=real
        )
        return _mean_loss(batch, risks), other

    def _epoch(
        self, state: State, rows: PaddedRows, order: Any, watched: PaddedRows
    ) -> tuple[State, Any]:
        """Trains on `rows` in `order`; gives the mean training loss and the loss on `watched`."""

        def step(number: Any, carried: tuple[State, Any]) -> tuple[State, Any]:
            state, total = carried
            start = number * self.batch_size
            chosen = jax.lax.dynamic_slice_in_dim(order, start, self.batch_size)
            size = jax.numpy.minimum(rows.size - start, self.batch_size)
            batch = PaddedRows(rows.matrix[chosen], rows.outcome[chosen], rows.weight[chosen], size)
            (loss, other), gradients = jax.value_and_grad(self._batch_loss, has_aux=True)(
                state.trainable, state.other, batch
            )
            trainable, optimiser = self.optimiser.stateless_apply(
                state.optimiser, gradients, state.trainable
            )
            return State(trainable, other, optimiser), total + loss * size

        batches = (rows.size + self.batch_size - 1) // self.batch_size
        state, total = jax.lax.fori_loop(0, batches, step, (state, np.float32(0)))
        watched_loss = _mean_loss(watched, self._infer(state, watched.matrix))
        return state, jax.numpy.stack([total / rows.size, watched_loss])


def _mean_loss(rows: PaddedRows, risks: Any) -> Any:
    """Padding has no weight, and does not count in the divisor."""
    losses = keras.losses.binary_crossentropy(rows.outcome, risks)
    return (losses * rows.weight).sum() / rows.size


compiled_network = lru_cache(maxsize=16)(CompiledNetwork)
