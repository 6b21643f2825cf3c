"""Where things are: the bundled files, and all that the program writes under HEART_HOME."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the data and SQL inside the package; a checkout has them beside it.
_BUNDLE = PACKAGE if (PACKAGE / "dbt_like_sql").is_dir() else PACKAGE.parent
RAW_DATA = _BUNDLE / "data" / "raw"
RELEASE_FILE = "release.json"  # in the folder of a release
SQL = _BUNDLE / "dbt_like_sql"
BUNDLED_STUDIES = PACKAGE / "studies"
PLACES = "earlier-places"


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

    @property
    def values(self) -> Path:
        return self.root / "values"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    def report(self, study: str) -> Path:
        return self.reports / study / "index.html"

    def unpublished_marker(self, study: str) -> Path:
        """Exists while the study has assets that were materialised without publishing."""
        return self.state / f"{study}.unpublished"

    def create(self) -> None:
        """Patient data lands here, so all that the program keeps is closed to other users."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in ("warehouse", "store", "values", "models", "reports", "state", "dagster"):
            with suppress(OSError):  # absent, or on a file system without modes
                (self.root / name).chmod(0o700)
        self.state.mkdir(mode=0o700, exist_ok=True)
        if self.root not in _places(self.root):
            with (self.state / PLACES).open("a", encoding="utf-8") as places:
                print(self.root, file=places)

    def shorten(self, path: Path) -> str:
        """Relative where it is in the home, so that it still holds in a copy."""
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)


def data_file(study_file: Path, name: str) -> Path:
    """Where a file that a study names is. A home that was moved alone still finds its data."""
    folder = study_file.parent
    here = folder / Path(name).expanduser()
    if here.exists() or not name.startswith("../../"):
        return here
    # A place that the home has left may no longer exist, so `..` is worked out on paper.
    earlier = (Path(os.path.normpath(root / folder.name / name)) for root in _places(folder.parent))
    return next((path for path in reversed(list(earlier)) if path.exists()), here)


def _places(root: Path) -> list[Path]:
    """Where this home has been."""
    file = Home(root).state / PLACES
    return list(map(Path, file.read_text(encoding="utf-8").splitlines())) if file.is_file() else []


@contextmanager
def private_files() -> Iterator[None]:
    """Files made meanwhile, by libraries and child processes too, are for their owner alone."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)
