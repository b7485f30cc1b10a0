"""A Parquet file, or a folder of them, as frames."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from combinator.tools.cli.data_files.written_table import block_rows

_NOTED_TYPES = {"categorical": "category", "float64": "float64"}
# By Arrow's name, the types that keep whole numbers and truths as they are beside a missing cell.
_NULLABLE = {
    **{f"{kind.lower()}{n}": f"{kind}{n}" for kind in ("Int", "UInt") for n in (8, 16, 32, 64)},
    "bool": "boolean",
    "float": "Float32",
    "double": "Float64",
    **dict.fromkeys(("string", "large_string"), "string"),
}


def parquet_frames(path: Path, in_blocks: bool) -> Iterator[pd.DataFrame]:
    arrow = import_module("pyarrow.dataset")
    # By default, the keys that name a folder's parts would all be categories.
    dataset = arrow.dataset(path, partitioning=arrow.HivePartitioning.discover())
    noted = dataset.schema.pandas_metadata or {}
    # Arrow knows only categories of text and keys of whole numbers, but pandas notes the others.
    types = {c["name"]: _NOTED_TYPES.get(c["pandas_type"]) for c in noted.get("columns", ())}
    ranges = [index for index in noted.get("index_columns", ()) if isinstance(index, dict)]
    n_rows, done = dataset.count_rows(), 0
    for batch in _batches(dataset) if in_blocks else [dataset.to_table()]:
        frame = batch.to_pandas(types_mapper=_nullable)
        for index in ranges:  # it is stored as its ends, which Arrow reads only for all rows
            if len(labels := range(index["start"], index["stop"], index["step"])) == n_rows:
                frame.index = pd.Index(labels[done : done + len(frame)], name=index["name"])
        done += len(frame)
        frame = frame.astype({name: types[name] for name in frame if types.get(name)})
        indexed = [name for name in frame.index.names if name and name not in frame]
        yield frame.reset_index(indexed) if indexed else frame


def _batches(dataset: Any) -> Iterator[Any]:
    """A data set's own scan reads ahead of a slow consumer without bound, so we ask each file."""
    arrow, parquet = import_module("pyarrow"), import_module("pyarrow.parquet")
    keys_of = import_module("pyarrow.dataset").get_partition_keys
    for part in dataset.get_fragments():
        keys = keys_of(part.partition_expression)
        with parquet.ParquetFile(part.path, buffer_size=2**16, pre_buffer=False) as file:
            for batch in file.iter_batches(block_rows(len(dataset.schema)), use_threads=False):
                columns = [
                    batch[name]
                    if name in batch.schema.names
                    else arrow.repeat(keys.get(name), len(batch))
                    for name in dataset.schema.names
                ]
                yield arrow.Table.from_arrays(columns, schema=dataset.schema)


def _nullable(arrow_type: object) -> object:
    name = _NULLABLE.get(str(arrow_type))
    return name and pd.api.types.pandas_dtype(name)
