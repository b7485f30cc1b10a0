"""A Parquet file, or a folder of them, as frames."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from combinator.arrays import Floats
from combinator.data.cells import Cells
from combinator.tools.cli.data_files.written_table import block_rows

# By Arrow's name, the types that keep whole numbers and truths as they are beside a missing cell.
_NULLABLE = {
    **{f"{kind.lower()}{n}": f"{kind}{n}" for kind in ("Int", "UInt") for n in (8, 16, 32, 64)},
    "bool": "boolean",
    **dict.fromkeys(("string", "large_string"), "string"),
}


def dataset_at(path: Path) -> Any:
    """With the columns of all its parts. Arrow alone would go by the first."""
    arrow, datasets = import_module("pyarrow"), import_module("pyarrow.dataset")
    # Until it has met a period, Arrow reads them as counts.
    arrow.array(pd.PeriodIndex([], freq="D").array)
    # By default, the keys that name a folder's parts would all be categories.
    keys = datasets.HivePartitioning.discover
    dataset = datasets.dataset(path, partitioning=keys())
    types = {field.name: {field.type: None} for field in dataset.schema}
    for part in dataset.get_fragments():
        for field in part.physical_schema:
            types.setdefault(field.name, {})[field.type] = None
    fields = {name: _widest(list(own)) for name, own in types.items()}
    schema = arrow.schema(fields, dataset.schema.metadata)
    return datasets.dataset(path, schema, partitioning=keys())


def _widest(types: list[Any]) -> Any:
    arrow = import_module("pyarrow")
    schemas = [arrow.schema({"": own}) for own in types]
    try:
        return arrow.unify_schemas(schemas, promote_options="permissive").types[0]
    except arrow.ArrowTypeError:  # as where pandas took a part's blank text for numbers
        return next((own for own in types if "string" in str(own)), types[0])


def stored_types(dataset: Any) -> dict[str, Any]:
    """Of the columns within the files, and not of the keys that name a folder's parts."""
    names = {name for part in dataset.get_fragments() for name in part.physical_schema.names}
    return {field.name: field.type for field in dataset.schema if field.name in names}


def parquet_frames(dataset: Any, in_blocks: bool) -> Iterator[pd.DataFrame]:
    noted = dataset.schema.pandas_metadata or {}
    # Arrow knows only categories of text and keys of whole numbers, but pandas notes the others.
    kinds = {column["name"]: column["pandas_type"] for column in noted.get("columns", ())}
    keys = kinds.keys() - stored_types(dataset)
    types = {name: "float64" for name in keys if kinds[name] == "float64"}
    types |= {name: "category" for name in kinds if kinds[name] == "categorical"}
    ranges = [index for index in noted.get("index_columns", ()) if isinstance(index, dict)]
    n_rows, done = dataset.count_rows(), 0
    for batch in _batches(dataset, dataset.schema) if in_blocks else [dataset.to_table()]:
        frame = batch.to_pandas(types_mapper=_nullable, split_blocks=True, self_destruct=True)
        for index in ranges:  # it is stored as its ends, which Arrow reads only for all rows
            if len(labels := range(index["start"], index["stop"], index["step"])) == n_rows:
                frame.index = pd.Index(labels[done : done + len(frame)], name=index["name"])
        done += len(frame)
        frame = frame.astype({name: types[name] for name in frame if name in types})
        indexed = [name for name in frame.index.names if name and name not in frame]
        yield frame.reset_index(indexed) if indexed else frame


def finest_times(dataset: Any) -> dict[str, Any]:
    """For each column of times, one that needs as many digits as any of its cells."""
    arrow, finest = import_module("pyarrow"), {}
    for field in dataset.schema:
        is_naive = arrow.types.is_timestamp(field.type) and field.type.tz is None
        if is_naive or arrow.types.is_duration(field.type):
            step = np.timedelta64(1, "D") // np.timedelta64(1, field.type.unit)
            for batch in _batches(dataset, arrow.schema([field])):
                step = np.gcd.reduce(batch[0].drop_null().cast("int64").to_numpy(), initial=step)
            finest[field.name] = np.array([step]).astype(field.type.to_pandas_dtype())
    return finest


def shortest_decimals(cells: Cells) -> Floats:
    """Arrow writes and reads the digits of a float32 six times as fast as pandas does."""
    digits = import_module("pyarrow").array(cells).cast("string")
    return np.asarray(digits.cast("float64"))


def _batches(dataset: Any, schema: Any) -> Iterator[Any]:
    """A data set's own scan reads ahead of a slow consumer without bound, so we ask each file."""
    arrow, parquet = import_module("pyarrow"), import_module("pyarrow.parquet")
    keys_of = import_module("pyarrow.dataset").get_partition_keys
    n_rows = block_rows(len(schema))
    for part in dataset.get_fragments():
        keys = keys_of(part.partition_expression)
        with parquet.ParquetFile(part.path, buffer_size=2**16, pre_buffer=False) as file:
            for batch in file.iter_batches(n_rows, columns=schema.names, use_threads=False):
                columns = [
                    batch[name]
                    if name in batch.schema.names
                    else arrow.repeat(keys.get(name), len(batch))
                    for name in schema.names
                ]
                yield arrow.Table.from_arrays(columns, schema=schema)


def _nullable(arrow_type: object) -> object:
    name = _NULLABLE.get(str(arrow_type))
    return name and pd.api.types.pandas_dtype(name)
