"""Finished fits: one immutable Parquet file each, under a key that hashes all that decides it."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from heart_assets.errors import HeartError
from heart_assets.warehouse.disk import stamp, write_atomically

FORMAT = {b"heart_assets_fold_store": b"1"}

Arrays = dict[str, np.ndarray]


class FoldStore:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._sound: set[str] = set()

    def has(self, key: str) -> bool:
        """False for a damaged entry too, which is then fitted again."""
        if key not in self._sound and _is_whole(self._path(key), str(stamp(self._path(key)))):
            self._sound.add(key)
        return key in self._sound

    def has_seen(self, key: str) -> bool:
        """As `has`, for an entry that was asked for or put before, without a look at the disk."""
        return key in self._sound

    def require(self, key: str) -> Arrays:
        if (arrays := _read(self._path(key))) is None:
            raise HeartError(
                f"{self._path(key)} was damaged during the run. Run again to refit it."
            )
        return arrays

    def put(self, key: str, arrays: Arrays) -> None:
        """One row, with a list for each array."""
        table = pa.table(
            {
                name: pa.LargeListArray.from_arrays([0, len(array)], array)
                for name, array in arrays.items()
            },
            metadata=FORMAT,
        )
        buffer = pa.BufferOutputStream()
        pq.write_table(table, buffer, write_page_checksum=True, use_dictionary=False)
        write_atomically(self._path(key), buffer.getvalue().to_pybytes())
        self._sound.add(key)

    def _path(self, key: str) -> Path:
        return self.root / f"{key}.parquet"


@lru_cache(maxsize=100_000)
def _is_whole(path: Path, _stamp: str) -> bool:
    return _read(path) is not None


def _read(path: Path) -> Arrays | None:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            table = file.read(use_threads=False)
    except (OSError, pa.ArrowException):
        return None
    if table.schema.metadata != FORMAT:
        return None
    return {name: table[name][0].values.to_numpy() for name in table.column_names}
