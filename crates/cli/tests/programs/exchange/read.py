"""Reads an export with its own ecosystem's reader, and prints what it finds as JSON.

Usage: read.py perfetto FILE | pprof FILE DESCRIPTORS | sql FILE
"""

import gzip
import json
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any


def parse_strictly(kind: Any, data: bytes) -> Any:
    """A field that the schema lacks, or has with another type, is an error."""
    message = kind.FromString(data)
    size = message.ByteSize()
    message.DiscardUnknownFields()
    assert message.ByteSize() == size, "there are unknown fields"
    return message


def perfetto(path: str) -> dict[str, Any]:
    from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

    tables: dict[str, dict[int, Any]] = defaultdict(dict)
    tracks, threads, cpu_ns = {}, set(), {}
    found: dict[str, Counter[str]] = defaultdict(Counter)
    stacks: dict[int, list[tuple[str, int]]] = defaultdict(list)
    last_ns: Counter[int] = Counter()
    starts, ends, values = {}, {}, defaultdict(list)
    for packet in parse_strictly(Trace, Path(path).read_bytes()).packet:
        for field, entries in packet.interned_data.ListFields():
            tables[field.name].update((entry.iid, entry) for entry in entries)
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            assert not track.parent_uuid or track.parent_uuid in tracks
            tracks[track.uuid] = track
            threads.add((track.thread.pid, track.thread.tid))
        if packet.HasField("perf_sample"):
            sample = packet.perf_sample
            assert (sample.pid, sample.tid) in threads
            frame = tables["frames"][
                tables["callstacks"][sample.callstack_iid].frame_ids[-1]
            ]
            assert frame.mapping_id in tables["mappings"]
            name = tables["function_names"][frame.function_name_id].str.decode()
            found["samples"][name] += 1
            found["cpu_ns"][name] += sample.timebase_count - cpu_ns.get(sample.tid, 0)
            cpu_ns[sample.tid] = sample.timebase_count
        if not packet.HasField("track_event"):
            continue
        event, now = packet.track_event, packet.timestamp
        track, stack = tracks[event.track_uuid], stacks[event.track_uuid]
        name = tables["event_names"][event.name_iid].name if event.name_iid else ""
        notes = {note.name: note.uint_value for note in event.debug_annotations}
        if event.type in (TrackEvent.TYPE_SLICE_BEGIN, TrackEvent.TYPE_SLICE_END):
            assert now >= last_ns[track.uuid]
            if stack:
                found["self_ns"][stack[-1][0]] += now - last_ns[track.uuid]
            last_ns[track.uuid] = now
        if event.type == TrackEvent.TYPE_SLICE_BEGIN:
            stack.append((name, now))
            found["calls"][name] += notes.get("calls", 1)
        elif event.type == TrackEvent.TYPE_SLICE_END:
            stack.pop()
        elif event.type == TrackEvent.TYPE_INSTANT:
            found["instants"][name] += 1
            found["bytes"][name] += notes.get("bytes", 0)
            starts.update(dict.fromkeys(event.flow_ids, now))
            ends.update(dict.fromkeys(event.terminating_flow_ids, now))
        else:
            assert track.HasField("counter")
            values[track.name].append(
                getattr(event, event.WhichOneof("counter_value_field"))
            )
    assert not any(stacks.values()) and starts.keys() == ends.keys()
    processes = [
        own.process.process_name for own in tracks.values() if own.HasField("process")
    ]
    return {**found, "flows": len(starts), "values": values, "processes": processes}


def pprof(path: str, descriptors: str) -> dict[str, Any]:
    from google.protobuf.descriptor_pb2 import FileDescriptorSet
    from google.protobuf.message_factory import GetMessages

    files = FileDescriptorSet.FromString(Path(descriptors).read_bytes()).file
    kind = GetMessages(files)["perftools.profiles.Profile"]
    profile = parse_strictly(kind, gzip.decompress(Path(path).read_bytes()))
    strings = profile.string_table
    assert strings[0] == ""
    mappings = {mapping.id for mapping in profile.mapping}
    assert all(place.mapping_id in mappings for place in profile.location)
    functions = {function.id: strings[function.name] for function in profile.function}
    names = {
        place.id: functions[place.line[0].function_id] for place in profile.location
    }
    kinds = [strings[kind.type] for kind in profile.sample_type]
    found: dict[str, Any] = {kind: Counter() for kind in kinds}
    for sample in profile.sample:
        for kind, value in zip(kinds, sample.value, strict=True):
            found[kind]["/".join(names[id] for id in reversed(sample.location_id))] += (
                value
            )
    lines = {place.id: place.line[0].line for place in profile.location}
    by_line: Counter[str] = Counter()
    for sample in profile.sample:
        for place in {f"{names[id]}:{lines[id]}" for id in sample.location_id}:
            by_line[place] += sample.value[kinds.index("cpu")]
    return {**found, "lines": by_line, "default": strings[profile.default_sample_type]}


def sql(path: str) -> list[Any]:
    import duckdb

    offline = {"autoinstall_known_extensions": False}
    return duckdb.connect(config=offline).sql(Path(path).read_text()).fetchall()


if __name__ == "__main__":
    readers = {"perfetto": perfetto, "pprof": pprof, "sql": sql}
    print(json.dumps(readers[sys.argv[1]](*sys.argv[2:])))
