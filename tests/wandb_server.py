"""A stand-in for W&B's server, for its real client to talk to."""

import gzip
import json
import re
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class WandbServer(ThreadingHTTPServer):
    """Keeps each run's history and summary. A line that it has already is never replaced.

    It refuses the GraphQL operation `refused`. It accepts `room` lines of a history, then answers `status_when_full`.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls, self.refused, self.room, self.status_when_full = [], None, 10**6, 401
        self.histories, self.summaries, self.job_types = defaultdict(list), {}, {}

    def rows(self, run, prefix=""):
        """The lines of a run's history that are rows of metrics.csv, without what W&B and Lightning add."""
        lines = [line for line in self.histories[run] if f"{prefix}step" in line]
        added = ("_", "trainer/")
        return [{k.removeprefix(prefix): v for k, v in line.items() if not k.startswith(added)} for line in lines]

    def receive(self, run, files):
        if chunk := files.get("wandb-history.jsonl"):
            history = self.histories[run]
            history += map(json.loads, chunk["content"][len(history) - chunk["offset"] : self.room - chunk["offset"]])
            if chunk["offset"] + len(chunk["content"]) > self.room:
                return self.status_when_full
        if chunk := files.get("wandb-summary.json"):
            self.summaries[run] = json.loads(chunk["content"][-1])
        return 200

    def answer(self, query, given):
        name, project = given.get("name"), {"id": "p", "name": given.get("project") or "gotu", "entity": {"name": "me"}}
        address = f"http://127.0.0.1:{self.server_port}/file"
        known = {
            "model": {**project, "bucket": self._stored(name) if name in self.job_types else None},
            "upsertBucket": {"bucket": {"id": "b", "name": name, "config": "{}", "project": project}},
            "upsertView": {"view": {"id": "v", "name": name}},
            "createRunFiles": {"files": [{"name": file, "uploadUrl": address} for file in given.get("files") or []]},
            "createArtifact": {"artifact": {"id": "a", "state": "COMMITTED", "artifactSequence": {"id": "s"}}},
            "viewer": {"id": "u", "entity": "me", "username": "me", "flags": "{}", "teams": {"edges": []}},
            "serverInfo": {"features": []},
            "project": {**project, "artifact": None},
        }
        if "specs" in given:
            keys = json.loads(given["specs"][0])["keys"]
            lines = [{key: line[key] for key in keys} for line in self.histories[name] if line.keys() >= set(keys)]
            known["project"] = {"run": {"sampledHistory": [lines]}}
        data = {field: answer for field, answer in known.items() if re.search(rf"\b{field}\s*[({{]", query)}
        self.calls += [(field, given) for field in data]
        if self.refused in data:
            return 403, {"errors": [{"message": "permission denied"}]}
        if "upsertBucket" in data and name:
            self.job_types[name] = given.get("jobType") or self.job_types.get(name)
        return 200, {"data": data}

    def _stored(self, run):
        history = self.histories[run]
        return {
            "id": "b",
            "name": run,
            "config": "{}",
            "wandbConfig": '{"t": {}}',
            "summaryMetrics": json.dumps(self.summaries.get(run, {})),
            "historyLineCount": len(history),
            "historyTail": json.dumps([json.dumps(line) for line in history[-1:]]),
            "eventsLineCount": 0,
            "eventsTail": "[]",
            "logLineCount": 0,
        }


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        status, answer = 200, {}
        if self.path.endswith("/file_stream"):
            status = self.server.receive(self.path.split("/")[-2], json.loads(body).get("files") or {})
        elif self.path.endswith("/graphql"):
            request = json.loads(body)
            status, answer = self.server.answer(request["query"], request.get("variables") or {})
        reply = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_PUT = do_POST


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("gotu_pl.experiment.wandb_run._SECONDS_BEFORE_ASKING", [0])
    with WandbServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("WANDB_API_KEY", "a" * 40)
        yield server
        server.shutdown()
