"""A stand-in for W&B's server on loopback. It keeps what it is sent, and fails when told to.

The real client talks to it, so a test sees a run's rows as they arrive. It is strict: a row of
history is never overwritten, a deleted run's id is never free again, and a file whose upload
failed is listed with no size.
"""

import base64
import gzip
import json
import os
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

import pytest
import wandb

KEY = "k" * 40
ENTITY = "team"
HANG = "hang"
NOW = "2024-01-01T00:00:00"


@dataclass
class StoredRun:
    id: str
    entity: str
    project: str
    fields: dict = field(default_factory=dict)
    rows: dict = field(default_factory=dict)
    summary: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    state: str = "running"

    @property
    def name(self):
        return self.fields["displayName"]

    @property
    def config(self):
        return {key: item["value"] for key, item in json.loads(self.fields["config"]).items()}

    @property
    def history(self):
        return [self.rows[line] for line in sorted(self.rows)]

    def table(self, name):
        """The rows of the table that the summary points to."""
        stored = json.loads(self.files[self.summary[name]["path"]])
        return [dict(zip(stored["columns"], row, strict=True)) for row in stored["data"]]

    def as_graphql(self):
        files = [
            {"node": {"name": name, "sizeBytes": len(content)}, "cursor": name}
            for name, content in self.files.items()
        ]
        project = {"id": "1", "name": self.project, "entity": {"id": "1", "name": self.entity}}
        return {
            **self.fields,
            "id": self.id,
            "name": self.id,
            "project": project,
            "projectId": "1",
            "state": self.state,
            "summaryMetrics": json.dumps(self.summary),
            "historyLineCount": len(self.rows),
            "historyTail": json.dumps([json.dumps(row) for row in self.history[-1:]]),
            "historyKeys": {"lastStep": self.history[-1]["_step"]} if self.rows else None,
            "logLineCount": 0,
            "eventsLineCount": 0,
            "eventsTail": "[]",
            "wandbConfig": '{"t": 1}',
            "fileCount": len(files),
            "files": {"edges": files, "pageInfo": {"hasNextPage": False}},
        }


class RefusedError(Exception):
    """An HTTP status and its message."""


class WandbServer(ThreadingHTTPServer):
    """The server, and what it holds.

    Attributes:
        runs: By project and id.
        views: Saved workspaces, by name.
        requests: Each request's kind and whole text.
        faults: From a kind of request to an HTTP status, or to `HANG` for no answer. The kinds are
            `login`, `create`, `read`, `stream`, `upload`, `workspace` and `other`; `all` is any.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.runs, self.views, self.faults = {}, {}, {}
        self.requests, self.deleted = [], set()
        self.closing = threading.Event()

    def named(self):
        """The runs by the name that W&B lists. Two of one name fail the test."""
        found = {run.name: run for run in self.runs.values()}
        assert len(found) == len(self.runs), [run.name for run in self.runs.values()]
        return found

    def delete(self, run):
        """Delete a run, as its owner would in the browser."""
        self.deleted.add((run.project, run.id))
        del self.runs[run.project, run.id]

    def count(self, *kinds):
        return sum(kind in kinds for kind, _ in self.requests)

    def received(self):
        """Every address, header and body."""
        return "\n".join(text for _, text in self.requests)

    def answer(self, path, headers, body):
        kind, reply = self._route(path, body)
        self.requests.append((kind, f"{path}\n{headers}{body.decode(errors='replace')}"))
        fault = self.faults.get(kind, self.faults.get("all"))
        if fault == HANG:
            self.closing.wait()
            raise RefusedError(503, "closing")
        if fault:
            raise RefusedError(fault, f"{kind} refused")
        login = "Basic " + base64.b64encode(f"api:{KEY}".encode()).decode()
        if kind != "upload" and headers["Authorization"] != login:
            raise RefusedError(401, "user is not logged in")
        return reply()

    def _route(self, path, body):
        if found := re.fullmatch(r"/upload/([^/]+)/([^/]+)/(.+)", path):
            return "upload", lambda: self._upload(*found.groups(), body)
        if found := re.fullmatch(r"/files/[^/]+/([^/]+)/([^/]+)/file_stream", path):
            return "stream", lambda: self._stream(self.runs[found.groups()], json.loads(body))
        request = json.loads(body) if path == "/graphql" else {"query": ""}
        for word, kind, resolve in [
            ("upsertBucket", "create", self._upsert_run),
            ("deleteRun", "create", self._delete_run),
            ("createRunFiles", "other", self._create_files),
            ("upsertView", "workspace", self._upsert_view),
            ("allViews", "read", self._find_view),
            ("bucket(", "read", self._find_run),
            ("run(", "read", self._find_run),
            ("viewer", "login", self._viewer),
        ]:
            if word in request["query"]:
                return kind, lambda resolve=resolve: {"data": resolve(request.get("variables"))}
        return "other", lambda: {"data": {}}

    def _viewer(self, _):
        user = {"id": "1", "entity": ENTITY, "username": ENTITY, "flags": "{}"}
        return {"viewer": {**user, "teams": {"edges": []}}}

    def _upsert_run(self, given):
        key = given["project"], given["name"]
        if key in self.deleted:
            raise RefusedError(409, f"run {key[1]} was previously created and deleted")
        run = self.runs.setdefault(key, StoredRun(key[1], given["entity"] or ENTITY, key[0]))
        run.fields |= {name: value for name, value in given.items() if value is not None}
        return {"upsertBucket": {"bucket": run.as_graphql(), "inserted": not run.rows}}

    def _delete_run(self, given):
        self.delete(next(run for run in self.runs.values() if run.id == given["id"]))
        return {"deleteRun": {}}

    def _find_run(self, given):
        run = self.runs.get((given["project"], given["name"]))
        found = run and run.as_graphql()
        return {"project": {"run": found}, "model": {"bucket": found}}

    def _create_files(self, given):
        run, files = self.runs[given["project"], given["run"]], []
        for name in given["files"]:
            run.files.setdefault(name, b"")
            address = f"{self.url}/upload/{quote(f'{run.project}/{run.id}/{name}')}"
            files.append({"name": name, "uploadUrl": address})
        return {"createRunFiles": {"runID": run.id, "uploadHeaders": [], "files": files}}

    def _upload(self, project, run_id, name, body):
        self.runs[project, run_id].files[name] = body
        return {}

    def _stream(self, run, message):
        files = message.get("files", {})
        if history := files.get("wandb-history.jsonl"):
            for line, row in enumerate(history["content"], history["offset"]):
                run.rows.setdefault(line, json.loads(row))
        if summary := files.get("wandb-summary.json"):
            run.summary = json.loads(summary["content"][-1])
        ended = "failed" if message.get("exitcode") else "finished"
        run.state = ended if message.get("complete") else "running"
        return {"exitcode": None, "limits": {}}

    def _upsert_view(self, given):
        name = given["name"]
        self.views[name] = {**given, "id": name, "updatedAt": NOW}
        return {"upsertView": {"view": self.views[name], "inserted": "id" not in given}}

    def _find_view(self, given):
        view = self.views.get(given["viewName"])
        return {"project": {"allViews": {"edges": [{"node": view}] if view else []}}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        try:
            status, reply = 200, self.server.answer(unquote(self.path), self.headers, body)
        except RefusedError as refusal:
            status, reply = refusal.args[0], {"errors": [{"message": refusal.args[1]}]}
        content = json.dumps(reply).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_PUT = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def serving(home):
    """A running server. This process and its children are logged in to it, and to nothing else."""
    wandb.teardown()  # Or it would keep the address that it read in an earlier test.
    server = WandbServer()
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    home.mkdir(parents=True, exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("WANDB_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        for name in ("HOME", "WANDB_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
            patch.setenv(name, str(home))
        patch.setenv("NETRC", str(home / "netrc"))
        patch.setenv("WANDB_BASE_URL", server.url)
        patch.setenv("WANDB_API_KEY", KEY)
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        try:
            yield server
        finally:
            server.closing.set()
            wandb.teardown()
            server.shutdown()
            server.server_close()
