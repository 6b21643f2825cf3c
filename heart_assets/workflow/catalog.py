"""Which studies there are: the bundled ones, those in the home, and files that were run."""

from pathlib import Path

from heart_assets.errors import StudyError
from heart_assets.home import BUNDLED_STUDIES, Home
from heart_assets.warehouse.generations import Published, published_studies

SAVED_FRAME = "# Written by heart_assets.run_study, which replaces it when called with this name.\n"


def study_files(home: Home, published: dict[str, Published] | None = None) -> dict[str, Path]:
    """By name. A file in the home takes the place of a bundled study of the same name."""
    found = {
        path.stem: path.resolve()
        for folder in (BUNDLED_STUDIES, home.studies)
        for path in sorted(folder.glob("[!.]*.toml"))
    }
    for name, entry in (published or published_studies(home)).items():
        if (path := home.root / entry["path"]).is_file():
            found.setdefault(name, path)
    return found


def find_study(home: Home, name_or_file: str) -> Path:
    known = study_files(home)
    if name_or_file.endswith(".toml"):
        path = Path(name_or_file).expanduser().resolve()
        if not path.is_file():
            raise StudyError(f"{name_or_file}: no such file.")
        return path
    if name_or_file not in known:
        raise StudyError(f"There is no study {name_or_file!r}. Choose from: {', '.join(known)}.")
    return known[name_or_file]


def require_own_name(home: Home, path: Path) -> None:
    """Results are filed by name, in which DuckDB ignores case, so a twin would overwrite them."""
    for name, other in study_files(home).items():
        if name.lower() == path.stem.lower() and other != path:
            raise StudyError(f"{path}: the name {name!r} belongs to {other}. Rename one of them.")


def is_saved_frame(path: Path) -> bool:
    """Whether the Python API wrote this study file, and the rows beside it."""
    return path.is_file() and path.read_bytes().startswith(SAVED_FRAME.encode())
