"""Reading W&B's offline runs back, as `wandb sync` would."""

import json
import struct
from dataclasses import dataclass
from pathlib import Path

from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32768, 7
WHOLE, LAST = 1, 4


def records(path):
    """A `.wandb` file is a LevelDB log: chunks with a checksum, length and kind, in blocks."""
    data, at, pending = path.read_bytes(), HEADER, b""
    while at + HEADER <= len(data):
        if BLOCK - at % BLOCK < HEADER:
            at += BLOCK - at % BLOCK
            continue
        _, length, kind = struct.unpack_from("<IHB", data, at)
        pending += data[at + HEADER : at + HEADER + length]
        at += HEADER + length
        if kind in (WHOLE, LAST):
            yield Record.FromString(pending)
            pending = b""


def _values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


@dataclass
class OfflineRun:
    folder: Path

    def __post_init__(self):
        self.records = list(records(next(self.folder.glob("*.wandb"))))
        self.run = self._of("run")[0]
        self.config = _values(self.run.config.update)
        self.history = [_values(history.item) for history in self._of("history")]
        self.summary = _values(item for part in self._of("summary") for item in part.update)
        self.finished = bool(self._of("exit"))
        self.failed = any(end.exit_code for end in self._of("exit"))

    def _of(self, kind):
        return [getattr(record, kind) for record in self.records if record.HasField(kind)]

    def table(self, name):
        stored = json.loads(next(self.folder.glob(f"files/media/table/{name}_*")).read_text())
        return [dict(zip(stored["columns"], row, strict=True)) for row in stored["data"]]

    def sent(self):
        """Every record and every file that would be uploaded."""
        files = [path for path in (self.folder / "files").rglob("*") if path.is_file()]
        names = [str(path.relative_to(self.folder)) for path in files]
        return "\n".join([*map(str, self.records), *names, *(path.read_text() for path in files)])


def offline_runs(sweep):
    return [OfflineRun(folder) for folder in sorted(sweep.path.glob("wandb/offline-*"))]
