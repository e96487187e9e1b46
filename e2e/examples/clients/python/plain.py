"""Prints the events of the ConfigMaps of its namespace, with the bare loop that the Python client's README shows."""

import json
import os

from kubernetes import client, config, watch

config.load_kube_config()
core = client.CoreV1Api()

for event in watch.Watch().stream(core.list_namespaced_config_map, os.environ["WATCHMATRIX_NAMESPACE"]):
    print(json.dumps({"type": event["type"], "object": event["raw_object"]}))
