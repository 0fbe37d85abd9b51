"""Dataclasses of arrays as a zip file of JSON and raw numbers. Reading one never runs anything in it."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

_DTYPES = {"<f4", "<f8", "<i4", "<i8", "<u4", "|u1", "|b1"}
_MOST_BYTES = 2**31


class DamagedArchive(ValueError):
    pass


def dumps(content: Any) -> bytes:
    numbers = io.BytesIO()

    def pack(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            start, dtype = numbers.tell(), value.dtype.newbyteorder("<")
            numbers.write(value.astype(dtype).tobytes())
            return {"array": dtype.str, "shape": value.shape, "start": start}
        if is_dataclass(value):
            return {
                "type": type(value).__name__,
                "fields": {f.name: pack(getattr(value, f.name)) for f in fields(value)},
            }
        if isinstance(value, dict):
            return {"fields": {key: pack(each) for key, each in value.items()}}
        if isinstance(value, list | tuple):
            return [pack(each) for each in value]
        return value.item() if isinstance(value, np.generic) else value

    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in (("contents.json", json.dumps(pack(content))), ("numbers.bin", numbers.getbuffer())):
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 1)
    return stream.getvalue()


def loads(data: bytes, types: Iterable[type]) -> Any:
    """Only the given dataclasses can be built. Sequences come back as tuples."""
    allowed = {each.__name__: each for each in types}

    def unpack(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(unpack, value))
        if not isinstance(value, dict):
            return value
        if value.get("array") in _DTYPES:
            count = int(np.prod(value["shape"]))
            return np.frombuffer(numbers, value["array"], count, value["start"]).reshape(value["shape"]).copy()
        return (allowed[value["type"]] if "type" in value else dict)(
            **{k: unpack(v) for k, v in value["fields"].items()}
        )

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
                raise ValueError("it unpacks to more than 2 GiB")
            numbers = archive.read("numbers.bin")
            return unpack(json.loads(archive.read("contents.json")))
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        RuntimeError,
        OverflowError,
    ) as error:
        raise DamagedArchive(str(error)) from None
