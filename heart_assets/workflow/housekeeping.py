"""Finding what no study needs any more."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from heart_assets.home import Home
from heart_assets.warehouse.generations import (
    all_generations,
    current_generation,
    published_studies,
)


def unneeded(home: Home) -> Iterator[Path]:
    """Folders of the fold store, final models and warehouse files. The caller holds the lock."""
    records = published_studies(home).values()
    folders = {folder for record in records for folder in record["store"]}
    for file in home.state.glob("*.json"):
        with suppress(ValueError):
            reservation = json.loads(file.read_bytes())
            if Path(reservation["path"]).exists():
                folders.update(reservation["store"])
    yield from (folder for folder in sorted(home.store.glob("*")) if folder.name not in folders)

    current = current_generation(home)
    if current is None or not current.manifest():
        return  # Without the manifest, there is no telling which models are in use.
    models = {home.root / file for record in records for file in record["final_models"].values()}
    yield from (file for file in sorted(home.models.glob("*/*.zip")) if file not in models)
    for generation in all_generations(home):
        if generation != current and generation.is_untouched() and not generation.is_open():
            yield from (generation.path, generation.manifest_path)
