"""plain.py with the usual workaround: on any error, wait and restart. It never learns what was deleted meanwhile."""

import json
import os
import sys
import time

from kubernetes import client, config, watch

config.load_kube_config()
core = client.CoreV1Api()

while True:
    try:
        for event in watch.Watch().stream(core.list_namespaced_config_map, os.environ["WATCHMATRIX_NAMESPACE"]):
            print(json.dumps({"type": event["type"], "object": event["raw_object"]}))
    except Exception as error:
        print(repr(error), file=sys.stderr)
    time.sleep(1)
