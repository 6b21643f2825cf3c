"""A study's rows, from its files to its folds. Each step is taken once, when first needed."""

from collections.abc import Callable
from functools import cached_property

from heart_assets.audit.preparation import Prepared, prepare
from heart_assets.errors import InputError
from heart_assets.reading import merge_tables, read_table
from heart_assets.reading.cleaning import clean
from heart_assets.reading.source import CleanTable, SourceTable
from heart_assets.science.cohort import Cohort
from heart_assets.science.schemes.base import Fold
from heart_assets.science.schemes.registry import outer_folds
from heart_assets.study import Study
from heart_assets.warehouse.bundled import BundledData


class StudyData:
    """A step that runs alone still passes through every check upstream of it."""

    def __init__(self, study: Study, bundled: Callable[[], BundledData]) -> None:
        self.study = study
        self._bundled = bundled
        self._files: dict[str, SourceTable] = {}

    def file(self, name: str) -> SourceTable:
        if name not in self._files:
            data = self.study.data
            self._files[name] = read_table(self.study.resolve(name), data.table, data.encoding)
        return self._files[name]

    @cached_property
    def cleaned(self) -> CleanTable:
        data = self.study.data
        if data.dataset is None:
            return clean(merge_tables([self.file(name) for name in data.files]), self.study)
        bundled = self._bundled()
        bundled.require_checks()
        return clean(SourceTable.from_frame(bundled.frame(data.dataset), data.dataset), self.study)

    @cached_property
    def prepared(self) -> Prepared:
        external = [self.file(name) for name in self.study.data.external]
        return prepare(self.study, self.cleaned, external)

    @property
    def reason_to_stop(self) -> str:
        checks = self.prepared.checks.values()
        return "\n".join(check.message for check in checks if check.blocking and not check.passed)

    @cached_property
    def cohort(self) -> Cohort:
        if self.reason_to_stop:
            raise InputError(self.reason_to_stop)
        return self.prepared.cohort

    @cached_property
    def folds(self) -> list[Fold]:
        return outer_folds(self.cohort, self.study)
