"""Opening a published final model."""

from heart_assets.errors import FitError, StudyError
from heart_assets.home import Home
from heart_assets.science.fitting.model import FittedModel
from heart_assets.science.fitting.saving import load_model
from heart_assets.warehouse.generations import published_studies


def load_final_model(home: Home, study: str, model: str | None = None) -> FittedModel:
    """The named model, or the one that the verdict recommends."""
    record = published_studies(home).get(study)
    if record is None:
        raise StudyError(f"{study!r} has no results in {home.root}. First: heart run {study}")
    if not record["final_models"]:
        raise StudyError(f"{study} keeps no final models: its file sets models.final_models off.")
    name = model or record["recommended_model"]
    rebuild = f"heart run {study} --models {name}"
    if name in record["unfitted"]:
        raise StudyError(f"{name} has not been fitted for {study}. First: {rebuild}")
    if name not in record["final_models"]:
        choices = ", ".join(record["final_models"])
        raise StudyError(f"{study} has no model {name!r}. Choose with --model from: {choices}.")
    path = home.root / record["final_models"][name]
    try:
        return load_model(path.read_bytes())
    except (FitError, OSError) as error:
        raise FitError(f"{path}: {error}\nRebuild it with: {rebuild}") from None
