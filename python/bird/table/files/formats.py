"""What a file's name says about its format."""

from __future__ import annotations

from pathlib import Path

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": ","}
ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


def extensions(path: Path) -> tuple[str, str]:
    """The extension of the format and that of the compression, in lower case; either can be empty."""
    last = path.suffix.lower()
    if last in (*ARROW_CODECS, ".xz", ".zip"):
        return Path(path.stem).suffix.lower(), last
    return last, ""
