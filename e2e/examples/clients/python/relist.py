"""A loop around the Python client that does an informer's work: it lists, resumes, backs off, and relists after an error."""

import json
import os
import sys
import time

from kubernetes import client, config, watch

PAUSE_SECONDS = 1
WATCH_SECONDS = 60

config.load_kube_config()
core = client.CoreV1Api()
namespace = os.environ["WATCHMATRIX_NAMESPACE"]
known = set()


def tell(change, configmap):
    name = configmap["metadata"]["name"]
    if change == "DELETED":
        known.discard(name)
    else:
        known.add(name)
    print(json.dumps({"type": change, "object": configmap}))


def relist():
    """Prints how the ConfigMaps differ from the known ones, and returns the resourceVersion to watch from."""
    listed = core.api_client.sanitize_for_serialization(core.list_namespaced_config_map(namespace, _request_timeout=WATCH_SECONDS))
    present = {item["metadata"]["name"]: item for item in listed["items"]}
    for name in known - present.keys():
        tell("DELETED", {"metadata": {"name": name}})
    for name, item in present.items():
        tell("MODIFIED" if name in known else "ADDED", item)
    return listed["metadata"]["resourceVersion"]


def follow(version):
    """Prints the events of one watch, and returns the resourceVersion to resume from."""
    # With timeout_seconds, stream returns when the watch ends, rather than watching again with no backoff.
    # With _request_timeout, it gives up on a connection that has gone silent.
    for event in watch.Watch().stream(
        core.list_namespaced_config_map,
        namespace,
        resource_version=version,
        timeout_seconds=WATCH_SECONDS,
        _request_timeout=WATCH_SECONDS + 10,
    ):
        tell(event["type"], event["raw_object"])
        version = event["raw_object"]["metadata"]["resourceVersion"]
    return version


version = None
while True:
    try:
        version = follow(version or relist())
    except Exception as error:
        print(repr(error), file=sys.stderr)
        version = None
    time.sleep(PAUSE_SECONDS)
