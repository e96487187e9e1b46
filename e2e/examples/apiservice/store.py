"""Notes in memory, with the history of their changes."""

import threading
import time
import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple

Object = dict[str, Any]


class Change(NamedTuple):
    version: int
    before: Object | None
    # after is None for a delete.
    after: Object | None


def merged(target: Any, patch: Any) -> Any:
    """Applies a JSON merge patch."""
    if not isinstance(patch, dict):
        return patch
    base = target if isinstance(target, dict) else {}
    return {key: value for key, value in (base | {key: merged(base.get(key), value) for key, value in patch.items()}).items() if value is not None}


def at_version(note: Object, version: int) -> Object:
    return merged(note, {"metadata": {"resourceVersion": str(version)}})


class Store:
    """The lock `changed` is held for every use."""

    def __init__(self, first_version: int) -> None:
        self.changed = threading.Condition()
        self.first_version = self.version = first_version
        self.notes: dict[tuple[str, str], Object] = {}
        self.history: list[Change] = []

    def create(self, namespace: str, note: Object) -> Object | None:
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        note = merged(note, {"metadata": {"namespace": namespace, "uid": str(uuid.uuid4()), "creationTimestamp": now}})
        return self.put((namespace, note["metadata"]["name"]), note)

    def put(self, key: tuple[str, str], note: Object | None) -> Object | None:
        self.version += 1
        before = self.notes.pop(key, None)
        if note:
            note = self.notes[key] = at_version(note, self.version)
        self.history.append(Change(self.version, before, note))
        self.changed.notify_all()
        return note or before

    def since(self, version: int) -> Iterator[Change]:
        return iter(self.history[max(0, version - self.first_version) :])
