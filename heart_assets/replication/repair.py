"""Paper 2's data at each step of its repair, to show where its accuracy comes from."""

import numpy as np
import pandas as pd

from heart_assets.science.cohort import Sample
from heart_assets.study import Models, Study, Validation

SPLITS = 20


def repair_steps(stacked: pd.DataFrame, patients: pd.DataFrame) -> dict[str, Sample]:
    """`stacked` is the paper's rows with their patients; `patients` has the right labels."""
    predictors = [name for name in patients if name not in ("patient_id", "disease")]

    def sample(rows: pd.DataFrame, outcome: str, *, grouped: bool = False) -> Sample:
        return Sample(
            rows[predictors].reset_index(drop=True),
            (),
            rows[outcome].to_numpy(np.int8),
            pd.factorize(rows["patient_id"])[0] if grouped else None,
        )

    distinct = stacked.drop_duplicates([*predictors, "target"])
    return {
        "As published": sample(stacked, "target"),
        "Without exact copies": sample(distinct, "target"),
        "Each patient on one side": sample(distinct, "target", grouped=True),
        "With right labels": sample(patients, "disease"),
    }


def paper_protocol(study: Study, split: int | None = None) -> Study:
    """Default extra trees on the paper's unstratified 80:20 split, with `split` as its seed."""
    models = Models.model_validate(
        {"names": ["extra_trees"], "scaling": "min_max", "extra_trees": {"tuning": "default"}}
    )
    validation = Validation(scheme="holdout", stratify=False)
    if split is not None:
        validation = validation.model_copy(update={"seed": split})
    return study.model_copy(update={"models": models, "validation": validation})
