"""The model file: a JSON manifest and plain arrays, under a checksum. `docs/model-file.md` has the format."""

from __future__ import annotations

import hashlib
import json
import struct
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from bird.atomic import PathLike, as_path, atomic_write
from bird.encoded import Array, State

MAGIC = b"\x89BIRD\r\n\x1a"
FORMAT_VERSION = 1
HEADER = struct.Struct("<8sI32s")


def write_state(state: State, path: PathLike) -> None:
    arrays: dict[str, Array] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            raise ValueError(f"a model file holds JSON values and numeric arrays, not a {type(value).__name__}")
        arrays[str(len(arrays))] = np.array(value, order="C")
        return {"$array": str(len(arrays) - 1)}

    manifest = json.dumps(state, default=set_aside).encode()
    payload = save({"manifest": np.frombuffer(manifest, np.uint8), **arrays})
    with atomic_write(path) as file:
        file.write(HEADER.pack(MAGIC, FORMAT_VERSION, hashlib.sha256(payload).digest()))
        file.write(payload)


def read_state(path: PathLike) -> State:
    with as_path(path).open("rb") as file:
        header = file.read(HEADER.size)
        if not header or not MAGIC.startswith(header[: len(MAGIC)]):
            raise ValueError("it is not a bird model file")
        if len(header) < HEADER.size:
            raise ValueError("the file is cut short; copy it again")
        _, version, checksum = HEADER.unpack(header)
        if version > FORMAT_VERSION:
            raise ValueError(f"its format {version} is newer than this bird's {FORMAT_VERSION}; upgrade bird-synth")
        payload = file.read()
    if version < 1 or hashlib.sha256(payload).digest() != checksum:
        raise ValueError("the file is cut short or altered, since its checksum does not match; copy it again")
    try:
        arrays = load(payload)
        manifest = arrays.pop("manifest").tobytes()
        # Popping lets an array be named only once, so that a small file cannot describe a huge model.
        return json.loads(manifest, object_hook=lambda x: arrays.pop(x["$array"]) if x.keys() == {"$array"} else x)
    except (SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"the file is damaged ({error!r:.80})") from error


def is_model_file(path: PathLike) -> bool:
    if not as_path(path).is_file():
        return False
    with as_path(path).open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC
