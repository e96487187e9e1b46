"""A small Kubernetes client with a correct watch loop, from the standard library alone."""

import base64
import json
import os
import re
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from typing import IO, Any

Object = dict[str, Any]

NAMESPACE = os.environ["WATCHMATRIX_NAMESPACE"]


def _setting(name: str) -> str:
    with open(os.environ["KUBECONFIG"], encoding="utf-8") as kubeconfig:
        return re.findall(rf"^\s*{name}: (\S+)", kubeconfig.read(), re.MULTILINE)[0]


_SERVER, _TOKEN = _setting("server"), _setting("token")
_TLS = ssl.create_default_context(cadata=base64.b64decode(_setting("certificate-authority-data")).decode())


def _open(method: str, path: str, body: Object | None = None) -> IO[bytes]:
    headers = {"Authorization": f"Bearer {_TOKEN}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    return urllib.request.urlopen(urllib.request.Request(_SERVER + path, data, headers, method=method), timeout=70, context=_TLS)


def call(method: str, path: str, body: Object | None = None) -> Object:
    """Gives an empty object for a 404."""
    try:
        with _open(method, path, body) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        if error.code == 404:
            return {}
        raise


def events(path: str) -> Iterator[tuple[str, str]]:
    """Yields the type of each change and the object's name, and lists again whenever a watch ends."""
    known: dict[str, str] = {}
    while True:
        try:
            listed = call("GET", path)
            before, known = known, {item["metadata"]["name"]: item["metadata"]["resourceVersion"] for item in listed["items"]}
            yield from (("DELETED", name) for name in before if name not in known)
            yield from (("MODIFIED" if name in before else "ADDED", name) for name in known if before.get(name) != known[name])
            with _open("GET", f"{path}?watch=true&timeoutSeconds=60&resourceVersion={listed['metadata']['resourceVersion']}") as watch:
                for event in map(json.loads, watch):
                    if event["type"] == "ERROR":
                        break
                    name = event["object"]["metadata"]["name"]
                    known[name] = event["object"]["metadata"]["resourceVersion"]
                    if event["type"] == "DELETED":
                        del known[name]
                    yield event["type"], name
        except Exception as error:
            print("watching:", repr(error))
        time.sleep(1)
