"""The compiled training against Keras's own."""

import numpy as np
import pytest

from heart_assets.science.fitting.model import fit_model
from heart_assets.science.fitting.training import training_rows
from heart_assets.science.learners.compiled_network import (
    compiled_network,
    keras,
    keras_model,
    pad_rows,
)
from heart_assets.science.learners.networks import NetworkSettings, train
from heart_assets.science.learners.registry import LEARNERS
from heart_assets_tests.fitting.examples import NETWORK, inner_means, make_sample, plan_of


class InOrder:
    def shuffle(self, rows):
        pass


def rows_of(count, seed):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(count, 8)).astype(np.float32)
    outcome = (matrix[:, 0] + random.normal(size=count) > 0).astype(np.float32)
    return matrix, outcome, np.where(outcome, 1.5, 0.7).astype(np.float32)


@pytest.mark.parametrize(("name", "epochs"), [("dl1", 200), ("dl4", 4)])
def test_training_gives_the_weights_of_model_fit_on_the_same_batches(name, epochs):
    """With a short last batch, weights, dropout, batch normalisation and early stopping."""
    settings = NetworkSettings(
        **LEARNERS[name].fixed, epochs=epochs, patience=3, learning_rate=0.01
    )
    training, watched = rows_of(117, 0), rows_of(30, 1)
    network = compiled_network(settings.architecture(8))
    start = network.initial_state(8, np.random.default_rng(0))
    best, losses = train(
        network, start, pad_rows(*training, 16), pad_rows(*watched, 16), settings, InOrder()
    )

    model = keras_model(settings.architecture(8))
    variables = model.trainable_variables + model.non_trainable_variables
    for variable, value in zip(variables, start.trainable + start.other, strict=True):
        variable.assign(value)
    model.compile(keras.optimizers.Adam(0.01), "binary_crossentropy")
    history = model.fit(
        *training[:2],
        sample_weight=training[2],
        validation_data=watched,
        batch_size=16,
        epochs=epochs,
        shuffle=False,
        callbacks=[keras.callbacks.EarlyStopping(patience=3, restore_best_weights=True)],
        verbose=0,
    ).history

    assert 3 < len(losses) < 200
    np.testing.assert_allclose(losses, np.c_[history["loss"], history["val_loss"]], atol=1e-4)
    for variable, ours in zip(variables, best.trainable + best.other, strict=True):
        if variable.name != "seed_generator_state":
            np.testing.assert_allclose(ours, variable.numpy(), atol=1e-4, err_msg=variable.path)
    theirs = np.asarray(model(watched[0]))[:, 0]
    np.testing.assert_allclose(network.predict([best], watched[0]), theirs, atol=1e-4)


def test_initial_weights_are_he_normal_for_the_real_inputs():
    network = compiled_network(NetworkSettings(layers=[32], learning_rate=0.01).architecture(8))
    kernels = np.array(
        [network.initial_state(5, np.random.default_rng(seed)).trainable[0] for seed in range(200)]
    )
    theirs = np.asarray(keras.initializers.HeNormal(0)((5, 6400)))
    assert not kernels[:, 5:].any()
    levels = [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1]
    np.testing.assert_allclose(
        np.quantile(kernels[:, :5], levels), np.quantile(theirs, levels), atol=0.02
    )


def test_early_stopping_watches_a_stratified_fifth_of_whole_patients():
    sample = make_sample(400, grouped=True)
    trained, watched = training_rows(plan_of("dl1"), sample, None)[1].splits(5)[0]
    assert not set(sample.patient[trained]) & set(sample.patient[watched])
    assert len(watched) == pytest.approx(80, abs=8)
    assert sample.outcome[watched].mean() == pytest.approx(sample.outcome.mean(), abs=0.05)


def test_each_initialisation_has_its_own_curve():
    curves = fit_model(plan_of("dl1", NETWORK), {}, make_sample(150)).learning_curves
    assert list(curves) == ["initialisation", "epoch", "loss", "validation_loss"]
    first, second = (curve for _, curve in curves.groupby("initialisation"))
    assert list(second["epoch"]) == list(range(len(second)))
    assert first["loss"].iloc[0] != second["loss"].iloc[0]


def test_a_networks_settings_can_be_searched():
    plan = plan_of("dl1", "grid.epochs = [1, 30]\nfixed.learning_rate = 0.01")
    hasty, patient = inner_means(plan, make_sample(300))
    assert patient < hasty
