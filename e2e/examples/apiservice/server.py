"""A small aggregated API server, from the standard library alone. It keeps nothing across a restart.

Usage: server.py [replays|ignores-selector|omits-deleted|omits-end-bookmark|reuses-versions|never-expires]

With no argument it is correct. Each argument adds a mistake that real servers have made.
"""

import json
import os
import re
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from store import Change, Object, Store, at_version, merged

MISTAKE = "".join(sys.argv[1:])
VERSION = "example.watchmatrix.test/v1"
VERBS = ["get", "list", "watch", "create", "patch", "delete"]
DISCOVERY = {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": VERSION, "resources": [
    {"name": "notes", "singularName": "note", "kind": "Note", "namespaced": True, "verbs": VERBS}]}

# A counter that begins from the clock never gives a resourceVersion twice.
store = Store(1 if MISTAKE == "reuses-versions" else time.time_ns() // 1000)


def status(code: int, reason: str) -> Object:
    return {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "reason": reason, "message": reason}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self) -> None:
        url = urlsplit(self.path)
        self.query = dict(parse_qsl(url.query))
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        route = re.fullmatch(rf"/apis/{VERSION}(?:/namespaces/([^/]+))?/notes(?:/([^/]+))?", url.path)
        if not route:
            self.reply(*((200, DISCOVERY) if url.path == f"/apis/{VERSION}" else (404, status(404, "NotFound"))))
            return
        self.namespace, name = route.groups("")
        if self.query.get("watch") == "true":
            self.watch()
            return
        with store.changed:
            answer = self.answer(name, body)
        self.reply(*answer)

    do_GET = do_POST = do_PATCH = do_DELETE = serve

    def answer(self, name: str, body: Object) -> tuple[int, Object | None]:
        key = (self.namespace, name or body.get("metadata", {}).get("name"))
        note = store.notes.get(key)
        if self.command == "POST":
            return (409, status(409, "AlreadyExists")) if note else (201, store.create(self.namespace, body))
        if not name and self.command == "GET":
            return 200, {"apiVersion": VERSION, "kind": "NoteList", "metadata": {"resourceVersion": str(store.version)}, "items": self.selected()}
        if not note:
            return 404, status(404, "NotFound")
        if self.command == "GET":
            return 200, note
        return 200, store.put(key, merged(note, body) if self.command == "PATCH" else None)

    def reply(self, code: int, body: Object | None) -> None:
        data = json.dumps(body).encode()
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def selected(self) -> list[Object]:
        return [note for _, note in sorted(store.notes.items()) if self.selects(note)]

    def selects(self, note: Object | None) -> bool:
        if not note or self.namespace not in ("", note["metadata"]["namespace"]):
            return False
        values = note["metadata"].get("labels", {}) | {"metadata.name": note["metadata"]["name"]}
        terms = f"{self.query.get('labelSelector', '')},{self.query.get('fieldSelector', '')}"
        return MISTAKE == "ignores-selector" or all(values.get(key) == value for key, value in re.findall("([^,=]+)=+([^,]*)", terms))

    def watch(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        try:
            self.stream()
            self.wfile.write(b"0\r\n\r\n")
        except OSError:
            self.close_connection = True

    def stream(self) -> None:
        end = time.monotonic() + int(self.query.get("timeoutSeconds", 1800))
        sent = int(self.query.get("resourceVersion", 0))
        if not sent or "sendInitialEvents" in self.query:
            sent = self.send_state()
        elif MISTAKE == "replays":
            sent = 0
        elif sent < store.first_version and MISTAKE != "never-expires":
            self.send_event("ERROR", status(410, "Expired"))
            return
        while (left := end - time.monotonic()) > 0:
            with store.changed:
                store.changed.wait_for(lambda: store.version > sent, left)
                changes, sent = store.since(sent), max(sent, store.version)
            for change in changes:
                self.send_change(change)
            if "allowWatchBookmarks" in self.query:
                self.send_bookmark(sent, {})

    def send_state(self) -> int:
        with store.changed:
            notes, version = self.selected(), store.version
        for note in notes:
            self.send_event("ADDED", note)
        if "sendInitialEvents" in self.query and MISTAKE != "omits-end-bookmark":
            self.send_bookmark(version, {"k8s.io/initial-events-end": "true"})
        return version

    def send_change(self, change: Change) -> None:
        if change.after and self.selects(change.after):
            self.send_event("MODIFIED" if self.selects(change.before) else "ADDED", change.after)
        elif change.before and self.selects(change.before) and MISTAKE != "omits-deleted":
            self.send_event("DELETED", at_version(change.before, change.version))

    def send_bookmark(self, version: int, annotations: Object) -> None:
        self.send_event("BOOKMARK", {"apiVersion": VERSION, "kind": "Note", "metadata": {"resourceVersion": str(version), "annotations": annotations}})

    def send_event(self, kind: str, note: Object) -> None:
        line = json.dumps({"type": kind, "object": note}).encode() + b"\n"
        self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Only errors are logged."""


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def main() -> None:
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=os.environ["WATCHMATRIX_CLIENT_CA"])
    tls.load_cert_chain(os.environ["WATCHMATRIX_TLS_CERT"], os.environ["WATCHMATRIX_TLS_KEY"])
    # Only the API server may call. It has authorized the request by then.
    tls.verify_mode = ssl.CERT_REQUIRED
    host, port = os.environ["WATCHMATRIX_LISTEN"].split(":")
    server = Server((host, int(port)), Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.serve_forever()


if __name__ == "__main__":
    main()
