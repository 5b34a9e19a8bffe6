"""The columns of the stored Parquet files. docs/storage.md says what each holds."""

import json

import pyarrow as pa

from benchgate.store.documents import FORMAT_VERSION

VERSION_KEY = b"benchgate.format_version"

_TEXT, _FLOAT, _INTEGER, _FLAG = pa.string(), pa.float64(), pa.int64(), pa.bool_()
_COUNT = pa.uint64()
_TIME = pa.timestamp("us", "UTC")


def _schema(**columns: pa.DataType) -> pa.Schema:
    """Return a schema whose metadata has the format version, and the types for pandas to use.

    Without them pandas reads integers with nulls as floats, which rounds counts above 2**53.
    """
    nullable = {_COUNT: "UInt64", _INTEGER: "Int64", _FLAG: "boolean"}
    types: dict[pa.DataType, dict[str, object]] = {
        kind: {"pandas_type": str(kind), "numpy_type": name, "metadata": None}
        for kind, name in nullable.items()
    }
    # Describe times too, or fastparquet cannot open the file.
    types[_TIME] = {
        "pandas_type": "datetimetz",
        "numpy_type": "datetime64[us]",
        "metadata": {"timezone": "UTC"},
    }
    described = [
        {"name": name, "field_name": name, **types[kind]}
        for name, kind in columns.items()
        if kind in types
    ]
    pandas = {"index_columns": [], "column_indexes": [], "columns": described}
    return pa.schema(columns, {VERSION_KEY: str(FORMAT_VERSION), "pandas": json.dumps(pandas)})


# Every file has every column: pandas takes a dataset's columns from its first file alone.
RESULTS = _schema(
    run_id=_TEXT,
    suite=_TEXT,
    mode=_TEXT,
    started_at=_TIME,
    target=_TEXT,
    shard=_INTEGER,
    attempt=_INTEGER,
    case_id=_TEXT,
    kind=_TEXT,
    group=_TEXT,
    name=_TEXT,
    params=_TEXT,
    token=_TEXT,
    threads=_INTEGER,
    requires=_TEXT,
    timeout=_FLOAT,
    threshold=_FLOAT,
    source=_TEXT,
    side=_TEXT,
    status=_TEXT,
    reason=_TEXT,
    metric=_TEXT,
    unit=_TEXT,
    direction=_TEXT,
    exact=_FLAG,
    method=_TEXT,
    value=_FLOAT,
    count=_COUNT,
    spread=_FLOAT,
    rounds=_INTEGER,
    verdict=_TEXT,
    ratio=_FLOAT,
    low=_FLOAT,
    high=_FLOAT,
    commit=_TEXT,
    committed_at=_TIME,
    dirty=_FLAG,
    branch=_TEXT,
    repository=_TEXT,
    fingerprint=_TEXT,
    hostname=_TEXT,
    cpu=_TEXT,
    gpu=_TEXT,
    gpu_driver=_TEXT,
    python=_TEXT,
    torch=_TEXT,
    torch_commit=_TEXT,
    cuda=_TEXT,
    rocm=_TEXT,
    warnings=_TEXT,
    details=_TEXT,
)

SAMPLES = _schema(
    run_id=_TEXT,
    target=_TEXT,
    case_id=_TEXT,
    side=_TEXT,
    metric=_TEXT,
    round=_INTEGER,
    value=_FLOAT,
    count=_COUNT,
    loops=_INTEGER,
    disturbed=_FLAG,
)
