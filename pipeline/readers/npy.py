"""NumPy files of pickled rows, read without importing or calling anything that they name."""

import pickle
from collections.abc import Iterator
from datetime import date, datetime
from typing import IO, Any

import numpy as np
import pandas as pd

from hmg.errors import InputError, quoted
from hmg.pipeline.readers.collecting import Table
from hmg.pipeline.readers.platforms.research import LAYOUTS, corpus_table
from hmg.pipeline.readers.read_log import ReadLog, log

_UNITS = {7: "s", 8: "ms", 9: "us", 10: "ns"}
_NUMBERS = ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "b1")


def read_array(stream: IO[bytes], account: ReadLog) -> Iterator[Table]:
    account.unit = "Row"
    try:
        is_old = np.lib.format.read_magic(stream) == (1, 0)
        header = np.lib.format.read_array_header_1_0 if is_old else np.lib.format.read_array_header_2_0
        shape, _, dtype = header(stream)
        if dtype.kind != "O" or len(shape) != 2 or shape[1] not in LAYOUTS:
            raise InputError(
                f"{account.name} is a {dtype.name} array of shape {shape}. The known corpora are object "
                f"arrays with {', '.join(map(str, sorted(LAYOUTS)))} columns. Save other posts as Parquet."
            )
        cells = _Unpickler(stream).load().state[4]
        if not isinstance(cells, list) or len(cells) != shape[0] * shape[1]:
            raise ValueError("its size is not what its header says")
        frame = corpus_table(cells, shape[1], account.name)
    except InputError:
        raise
    except Exception as error:  # A damaged pickle can raise anything.
        raise InputError(
            f"Cannot read {account.name}: {quoted(str(error) or 'it ends early', 200)}. "
            "Download it again, or save the posts as Parquet."
        ) from None
    corpus = LAYOUTS[shape[1]][0]
    if corpus == "Event2018":
        log.info("The papers cut Event2018 into days at 16:00 UTC, as --timezone Asia/Shanghai does.")
    account.posts += len(frame)
    yield Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), list(frame), corpus)


class _Inert:
    """Stands in for an array, a dtype or a timezone, and only keeps what it is given."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _scalar(dtype: _Inert, data: bytes) -> Any:
    code, order = dtype.arguments[0], ">" if dtype.state[1] == ">" else "<"
    if code.startswith("U"):
        return data.decode("utf-32-be" if order == ">" else "utf-32-le")
    if code not in _NUMBERS:
        raise ValueError(f"it holds a NumPy value of type {code}")
    return np.frombuffer(data, order + code)[0].item()


def _timestamp(value: int, _frequency: Any = None, zone: Any = None, resolution: int = 10) -> str:
    time = np.int64(value).view(f"datetime64[{_UNITS[resolution]}]")
    return f"{time}{'' if zone is None else 'Z'}"


def _datetime(state: bytes, zone: Any = None) -> str:
    if zone is not None:
        raise ValueError("it holds a datetime with a timezone")
    return datetime(state).isoformat()  # type: ignore[call-arg, arg-type]


_STAND_INS: dict[str, Any] = {
    "numpy._reconstruct": _Inert,
    "numpy.ndarray": _Inert,
    "numpy.dtype": _Inert,
    "numpy.scalar": _scalar,
    "pandas._unpickle_timestamp": _timestamp,
    "pandas.__nat_unpickle": lambda *_: None,
    "pandas._nat_unpickle": lambda *_: None,
    "datetime.date": lambda state: date(state).isoformat(),  # type: ignore[call-arg]
    "datetime.datetime": _datetime,
    "datetime.timezone": _Inert,
    "datetime.timedelta": _Inert,
    "pytz._UTC": _Inert,
}


class _Unpickler(pickle._Unpickler):
    """The one in Python: the one in C sizes a table by a number in the file, so 20 bytes can fill memory."""

    def find_class(self, module: str, name: str) -> Any:
        stand_in = _STAND_INS.get(f"{module.partition('.')[0]}.{name}")
        if stand_in is None:
            raise ValueError(f"it asks to run {module}.{name}, and hmg never runs pickled code")
        return lambda *arguments: stand_in(*arguments)  # A fresh one, as a pickle can set its attributes.
