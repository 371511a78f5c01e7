"""Reading offline W&B runs. W&B has no reader in Python; the file is a LevelDB log."""

import json
import struct
from dataclasses import dataclass, field

from wandb.proto.wandb_internal_pb2 import Record

BLOCK_BYTES, FILE_HEADER_BYTES = 32768, 7
CHUNK_HEADER = struct.Struct("<IHB")  # checksum, length, type
FULL_CHUNK, LAST_CHUNK = 1, 4  # the chunk types that end a record


@dataclass
class OfflineRun:
    id: str = ""
    name: str = ""
    kind: str = ""
    group: str = ""
    exit_code: int | None = None
    config: dict = field(default_factory=dict)
    summary: dict = field(default_factory=dict)
    history: list = field(default_factory=list)

    @property
    def epochs(self):
        return [row["epoch"] for row in self.history if "epoch" in row]

    @property
    def logged_keys(self):
        return {key.partition(".")[0] for row in self.history for key in row}


def read_offline_runs(output_directory):
    paths = sorted(output_directory.glob("wandb/offline-run-*/run-*.wandb"))
    return [_read_run(path) for path in paths]


def _parse_items(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def _iterate_records(content):
    """Join the chunks of each record. The file of a killed run may end inside a chunk."""
    offset, record_bytes = FILE_HEADER_BYTES, b""
    while (start := offset + CHUNK_HEADER.size) <= len(content):
        _, length, chunk_type = CHUNK_HEADER.unpack_from(content, offset)
        offset = start + length
        record_bytes += content[start:offset]
        if chunk_type in (FULL_CHUNK, LAST_CHUNK) and offset <= len(content):
            yield Record.FromString(record_bytes)
            record_bytes = b""
        if (padding_bytes := -offset % BLOCK_BYTES) < CHUNK_HEADER.size:
            offset += padding_bytes


def _read_run(path):
    run = OfflineRun()
    for record in _iterate_records(path.read_bytes()):
        if record.HasField("run"):
            header = record.run
            run.id, run.name = header.run_id, header.display_name
            run.kind, run.group = header.job_type, header.run_group
            run.config |= _parse_items(header.config.update)
        elif record.HasField("history"):
            run.history.append(_parse_items(record.history.item))
        elif record.HasField("summary"):
            run.summary |= _parse_items(record.summary.update)
        elif record.HasField("exit"):
            run.exit_code = record.exit.exit_code
    return run
