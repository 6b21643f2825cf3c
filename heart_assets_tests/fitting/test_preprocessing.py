import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import plain
from heart_assets.errors import FitError
from heart_assets.science.cohort import Sample
from heart_assets.science.recipes import base
from heart_assets.science.recipes.registry import RECIPES
from heart_assets_tests.fitting.examples import make_sample


def fitted(categorical=(), scaling="standard", **columns):
    frame = pd.DataFrame(columns)
    return RECIPES[scaling].fit(Sample(frame, categorical, np.zeros(len(frame))))


@pytest.mark.filterwarnings("ignore")
@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.integers(0, 2**32),
    st.integers(2, 400),
    st.sampled_from([0, 0.1, 0.7]),
    st.sampled_from(["standard", "min_max"]),
)
def test_equals_the_column_transformer_to_the_bit(seed, rows, gaps, scaling):
    random, count = np.random.default_rng(seed), rows + 30
    frame = pd.DataFrame(
        {
            "code": random.integers(0, random.integers(1, 12), count).astype(float),
            "large": random.normal(1e9, 3, count),
            "empty": np.r_[np.full(rows, np.nan), np.ones(30)],
            "text": random.choice(list("baÄ z1"[: random.integers(1, 7)]), count),
            "constant": np.full(count, 0.1),
            "small": random.exponential(1e-5, count),
        }
    )
    frame = frame.mask((random.random(frame.shape) < gaps) & (np.arange(count) > 0)[:, None])
    if scaling == "min_max":
        frame = frame.drop(columns="text")
    sample = Sample(frame[:rows], ("code", "text"), np.zeros(rows))
    theirs = plain.preprocessing(sample, scaling).fit(sample.predictors).transform(frame)
    np.testing.assert_array_equal(RECIPES[scaling].fit(sample).transform(frame), theirs)


def test_an_unseen_level_is_all_zeros_and_a_gap_the_commonest():
    preprocessor = fitted(("c",), c=["b", "a", "c", "b"])
    matrix = preprocessor.transform(pd.DataFrame({"c": ["new", None, "a"]}))
    assert matrix.tolist() == [[0, 0, 0], [0, 1, 0], [1, 0, 0]]


def test_a_level_is_the_same_as_text_or_as_a_number():
    assert fitted(("c",), c=[1.0, 2.0]).transform(pd.DataFrame({"c": ["2"]})).tolist() == [[1]]
    assert fitted(("c",), c=["1", "2"]).transform(pd.DataFrame({"c": [2]})).tolist() == [[1]]


def test_min_max_still_codes_text():
    preprocessor = fitted(("c", "n"), "min_max", c=["x", "y", "z"], n=[1.0, 3.0, 5.0])
    assert preprocessor.transform(pd.DataFrame({"c": ["y"], "n": [2]})).tolist() == [
        [0.25, 0, 1, 0]
    ]


def test_columns_keep_their_training_range_and_levels():
    number, level = fitted(("c",), n=[4.0, np.nan, -1.0], c=["b", "a", None]).columns
    assert (number.name, number.kind, number.low, number.high) == ("n", "numeric", -1, 4)
    assert (level.kind, level.levels) == ("categorical", ["a", "b"])


def test_what_cannot_be_coded_is_named(monkeypatch):
    preprocessor = fitted(age=[1.0, 2.0])
    with pytest.raises(FitError, match="needs the column 'age'"):
        preprocessor.transform(pd.DataFrame({"sex": [1]}))
    with pytest.raises(FitError, match="'age' must hold numbers"):
        preprocessor.transform(pd.DataFrame({"age": ["old"]}))
    with pytest.raises(ValueError, match="no predictor has a value"):
        fitted(("c",), age=[np.nan], c=[np.nan])
    monkeypatch.setattr(base, "MAX_CODED_CELLS", 100)
    with pytest.raises(ValueError, match="the widest is 'pain"):
        RECIPES["standard"].fit(make_sample())
