"""Prints the events of the ConfigMaps of its namespace, with a bare loop over kr8s.watch."""

import json
import os

import kr8s

for change, configmap in kr8s.watch("configmaps", namespace=os.environ["WATCHMATRIX_NAMESPACE"]):
    print(json.dumps({"type": change, "object": configmap.to_dict()}))
