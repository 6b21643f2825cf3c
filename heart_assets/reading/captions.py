"""The labels of a study's columns: those of its study file, over those of its data files."""

from collections.abc import Mapping
from difflib import get_close_matches

from heart_assets.errors import StudyError
from heart_assets.reading.cells import key
from heart_assets.study import MAX_LABEL, Label, Study


def with_file_labels(study: Study, columns: Mapping[str, str]) -> Study:
    """The study with all its labels, each under the data's own spelling of the column.

    `columns` has every column of the data, with the label in its file or else "".
    """
    spelling = {key(name): name for name in columns}
    labels = {name: Label(name=text[:MAX_LABEL]) for name, text in columns.items() if text}
    for name, label in study.labels.items():
        if (column := spelling.get(key(name))) is None:
            close = get_close_matches(key(name), spelling, 1)
            hint = f"Did you mean {spelling[close[0]]!r}?" if close else "Remove its label."
            raise StudyError(
                f"{study.locate('labels', name)}: labels.{name}: the data have no column "
                f"{name!r}. {hint}"
            )
        own = label.name or labels.get(column, label).name
        labels[column] = label.model_copy(update={"name": own})
    return study.model_copy(update={"labels": labels})
