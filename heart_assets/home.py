"""Where things are: the bundled files, and all that the program writes under HEART_HOME."""

import os
from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the data and SQL inside the package; a checkout has them beside it.
_BUNDLE = PACKAGE if (PACKAGE / "dbt_like_sql").is_dir() else PACKAGE.parent
RAW_DATA = _BUNDLE / "data" / "raw"
SQL = _BUNDLE / "dbt_like_sql"
BUNDLED_STUDIES = PACKAGE / "studies"


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def from_environment(cls) -> "Home":
        return cls(Path(os.environ.get("HEART_HOME") or "heart-home").expanduser().resolve())

    @property
    def warehouse(self) -> Path:
        """A link to the current file in `generations`."""
        return self.root / "heart.duckdb"

    @property
    def generations(self) -> Path:
        return self.root / "warehouse"

    @property
    def studies(self) -> Path:
        return self.root / "studies"

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def scratch(self) -> Path:
        return self.root / "scratch"

    @property
    def state(self) -> Path:
        return self.root / "state"

    @property
    def dagster(self) -> Path:
        return self.root / "dagster"

    def report(self, study: str) -> Path:
        return self.root / "reports" / study / "index.html"

    def unpublished_marker(self, study: str) -> Path:
        """Exists while the study has folds that were fitted without publishing."""
        return self.state / f"{study}.unpublished"

    def create(self) -> None:
        """Patient data lands here, so a new home is private to its owner."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
