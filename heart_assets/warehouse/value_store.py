"""The latest value of each asset, in a file named by the hash of what it was made from."""

import pickle
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from heart_assets.warehouse.disk import write_atomically

ABSENT: Any = object()


class ValueStore:
    """Tables are Parquet. The hash covers the code, so no other release is handed a pickle."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def find(self, asset: str, version: str = "*") -> Path | None:
        files = (self.root / asset).glob(f"{version}.*")
        return next((file for file in files if file.suffix in (".parquet", ".pickle")), None)

    def get(self, asset: str, version: str = "*") -> Any:
        """ABSENT for a damaged file too, which is then made again."""
        if (file := self.find(asset, version)) is None:
            return ABSENT
        try:
            with pq.ParquetFile(file, page_checksum_verification=True) as stored:
                table = stored.read()
            return (
                table.to_pandas()
                if file.suffix == ".parquet"
                else pickle.loads(table[0][0].as_py())
            )
        except (OSError, pa.ArrowException):
            file.unlink(missing_ok=True)
            return ABSENT

    def put(self, asset: str, version: str, value: Any) -> Path:
        if file := self.find(asset, version):
            return file
        if isinstance(value, pd.DataFrame):
            table, suffix = pa.Table.from_pandas(value), "parquet"
        else:  # inside Parquet too, for its checksums
            table = pa.table({"pickle": pa.array([pickle.dumps(value, 5)], pa.large_binary())})
            suffix = "pickle"
        buffer, file = pa.BufferOutputStream(), self.root / asset / f"{version}.{suffix}"
        pq.write_table(table, buffer, write_page_checksum=True, write_statistics=False)
        for earlier in file.parent.glob("*"):
            earlier.unlink()
        write_atomically(file, buffer.getvalue().to_pybytes(), durable=False)
        return file
