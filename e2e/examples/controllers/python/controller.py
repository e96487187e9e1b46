"""Controllers that keep a ConfigMap for each Widget. Each has a classic bug, which --fixed takes out.

Usage: controller.py deletes-on-event|two-writes|generate-name|gives-up [--fixed]
"""

import sys
import time
from collections.abc import Callable

from kube import NAMESPACE, Object, call, events

WIDGETS = f"/apis/example.watchmatrix.test/v1/namespaces/{NAMESPACE}/widgets"
CONFIGMAPS = f"/api/v1/namespaces/{NAMESPACE}/configmaps"
FIXED = "--fixed" in sys.argv


def retry(attempt: Callable[[], object]) -> None:
    while True:
        try:
            attempt()
            return
        except Exception as error:
            print("trying again after", repr(error))
            time.sleep(1)


def owner(widget: Object) -> list[Object]:
    metadata = widget["metadata"]
    return [{"apiVersion": widget["apiVersion"], "kind": widget["kind"], "name": metadata["name"], "uid": metadata["uid"]}]


def create_or_update(name: str, data: Object, owners: list[Object]) -> None:
    if not (child := call("GET", f"{CONFIGMAPS}/{name}")):
        call("POST", CONFIGMAPS, {"metadata": {"name": name, "ownerReferences": owners}, "data": data})
    elif child.get("data") != data:
        call("PUT", f"{CONFIGMAPS}/{name}", child | {"data": data})


def deletes_on_event(event: str, name: str) -> None:
    """A Widget that is deleted while the controller is down brings no event. The garbage collector needs none."""
    if widget := call("GET", f"{WIDGETS}/{name}"):
        create_or_update(name, widget["spec"], owner(widget) if FIXED else [])
    elif event == "DELETED" and not FIXED:
        call("DELETE", f"{CONFIGMAPS}/{name}")


def two_writes(_: str, name: str) -> None:
    """A ConfigMap that exists may not have been filled in."""
    if not (widget := call("GET", f"{WIDGETS}/{name}")):
        return
    if not call("GET", f"{CONFIGMAPS}/{name}"):
        call("POST", CONFIGMAPS, {"metadata": {"name": name, "ownerReferences": owner(widget)}})
    elif not FIXED:
        return
    retry(lambda: create_or_update(name, widget["spec"], owner(widget)))


def generate_name(_: str, name: str) -> None:
    """A create that got no answer may have been stored. The fix is to look again before the next one."""
    widget = call("GET", f"{WIDGETS}/{name}")
    if not widget or call("GET", f"{CONFIGMAPS}?labelSelector=widget={name}")["items"]:
        return
    child = {"metadata": {"generateName": f"{name}-", "labels": {"widget": name}, "ownerReferences": owner(widget)}}
    if FIXED:
        call("POST", CONFIGMAPS, child)
    else:
        retry(lambda: call("POST", CONFIGMAPS, child))


def gives_up(_: str, name: str) -> None:
    """No further event comes to make up for a write that failed."""
    if widget := call("GET", f"{WIDGETS}/{name}"):
        try:
            create_or_update(name, widget["spec"], owner(widget))
        except OSError as error:
            print("cannot write:", repr(error))
            if FIXED:
                raise


def main() -> None:
    reconcile = {"deletes-on-event": deletes_on_event, "two-writes": two_writes, "generate-name": generate_name, "gives-up": gives_up}[sys.argv[1]]
    for event, name in events(WIDGETS):
        retry(lambda: reconcile(event, name))


if __name__ == "__main__":
    main()
