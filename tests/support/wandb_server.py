"""A mock W&B server on loopback: enough of GraphQL, the file stream and uploads to sync a run."""

import gzip
import json
import os
import re
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import wandb

from rppg.loggers.wandb_upload import RETRY_ENVIRONMENT


@contextmanager
def use_mock_server(config_directory):
    """Yield a running `MockWandbServer`, and point W&B's URL and credentials at it."""
    server = MockWandbServer()
    environment = {
        "WANDB_BASE_URL": server.url,
        "WANDB_ERROR_REPORTING": "false",
        "WANDB_API_KEY": "0" * 40,
        "WANDB_CONFIG_DIR": str(config_directory / "wandb-config"),
        "WANDB_DIR": str(config_directory),  # `wandb sync` writes its logs here
        "NETRC": str(config_directory / "netrc"),
        "WANDB_X_TRANSACTION_LOG_FLUSH_INTERVAL": "0.1",
        "WANDB_X_FILE_STREAM_TRANSMIT_INTERVAL": "0.1",
        **{name: "0.1" for name in RETRY_ENVIRONMENT if "WAIT" in name},
    }
    wandb.teardown()  # W&B reads the environment once
    with pytest.MonkeyPatch.context() as monkeypatch:
        for name in [name for name in os.environ if name.startswith("WANDB_")]:
            monkeypatch.delenv(name)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        try:
            yield server
        finally:
            wandb.teardown()
            server.shutdown()
            server.server_close()


class MockWandbServer(ThreadingHTTPServer):
    """`get_error_status(operation, run_id)` returns the HTTP status to fail a request with."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.get_error_status = lambda operation, run_id: None
        self.operations = []
        self.runs = defaultdict(dict)  # the variables of UpsertBucket, by run id
        self.lines = defaultdict(lambda: defaultdict(dict))  # by run id, file name and offset
        self.exit_codes = {}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Ignore the connection resets of killed clients."""

    def get_epochs(self, run_id):
        rows = (row for _, row in sorted(self.lines[run_id]["wandb-history.jsonl"].items()))
        return [row["epoch"] for row in rows if "epoch" in row]

    def get_summary(self, run_id):
        lines = self.lines[run_id]["wandb-summary.json"]
        return lines[max(lines)] if lines else {}

    def receive_file_stream(self, run_id, body):
        for name, chunk in body.get("files", {}).items():
            for offset, line in enumerate(chunk["content"], chunk["offset"]):
                self.lines[run_id][name][offset] = json.loads(line)
        if body.get("complete"):
            self.exit_codes[run_id] = body.get("exitcode")
        return {"exitcode": None, "limits": {}}

    def execute_query(self, operation, variables):
        if operation == "UpsertBucket":
            self.runs[variables["name"]] |= {k: v for k, v in variables.items() if v is not None}
            project = {"id": "p", "name": variables["project"], "entity": {"id": "e", "name": "me"}}
            bucket = {"id": variables["name"], "name": variables["name"], "project": project}
            return {"upsertBucket": {"bucket": bucket, "inserted": True}}
        if operation == "CreateRunFiles":
            files = [
                {"name": name, "uploadUrl": f"{self.url}/upload"} for name in variables["files"]
            ]
            return {"createRunFiles": {"runID": "r", "uploadHeaders": [], "files": files}}
        if operation == "CreateArtifact":
            artifact = {"id": "a", "state": "COMMITTED", "artifactSequence": {}}
            return {"createArtifact": {"artifact": artifact}}
        viewer = {
            "id": "u",
            "entity": "me",
            "username": "me",
            "flags": "{}",
            "teams": {"edges": []},
        }
        return {"viewer": viewer, "serverInfo": {"features": []}}


class _RequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            content = gzip.decompress(content)
        operation, run_id, body = "upload", None, {}
        if self.path.endswith("/file_stream"):
            operation, run_id, body = "file_stream", self.path.split("/")[-2], json.loads(content)
        elif self.path == "/graphql":
            body = json.loads(content)
            operation = re.search(r"(?:query|mutation)\s+(\w*)", body["query"])[1]
            run_id = (body.get("variables") or {}).get("name")
        self.server.operations.append(operation)
        if status := self.server.get_error_status(operation, run_id):
            message = "mock failure"
            if status == 409:
                message = f"run {run_id} was previously created and deleted; try a new run name"
            response = {"errors": [{"message": message}]}
        elif operation == "file_stream":
            response = self.server.receive_file_stream(run_id, body)
        else:
            response = {"data": self.server.execute_query(operation, body.get("variables"))}
        encoded = json.dumps(response).encode()
        self.send_response(status or 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    do_PUT = do_GET = do_POST

    def log_message(self, *arguments):
        pass
