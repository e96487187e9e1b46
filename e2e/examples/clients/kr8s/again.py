"""plain.py with the usual workaround: kr8s.watch returns when the server ends the watch, so call it again."""

import json
import os

import kr8s

while True:
    for change, configmap in kr8s.watch("configmaps", namespace=os.environ["WATCHMATRIX_NAMESPACE"]):
        print(json.dumps({"type": change, "object": configmap.to_dict()}))
