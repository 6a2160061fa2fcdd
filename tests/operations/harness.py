"""Real commands, servers and receivers on loopback, and small specs for them to run."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import psutil

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
PATIENCE = 180
SECRET = "T000-s3cret"

HELD_EXPLAINER = '''
import os, time
from pathlib import Path
import numpy as np

def explain(predict, training, row, seed):
    """Where $HOLD names a folder that exists, sign in there and wait for it to go."""
    if (hold := os.environ.get("HOLD")) and Path(hold).exists():
        Path(hold, str(os.getpid())).touch()
        while Path(hold).exists():
            time.sleep(0.1)
    return np.random.default_rng(seed).normal(size=len(row))
'''


def environment(folder, **extra):
    """With none of the developer's own Prefect settings, history or store."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "WOE_"))}
    own = {"PREFECT_HOME": str(folder / "prefect-home"), "PATH": f"{BIN}{os.pathsep}{kept['PATH']}"}
    return kept | own | {key: str(value) for key, value in extra.items()}


def run(folder, *command, **variables):
    return subprocess.run(
        [BIN / command[0], *map(str, command[1:])],
        cwd=folder,
        env=environment(folder, **variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


def audit(folder, *arguments, **variables):
    ended = run(folder, "woe", "audit", *arguments, "--json", **variables)
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


@contextmanager
def started(folder, log, *command, **variables):
    """A process in a group of its own, as a terminal would start it."""
    with (folder / log).open("w") as output:
        process = subprocess.Popen(
            [BIN / command[0], *map(str, command[1:])],
            cwd=folder,
            env=environment(folder, **variables),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            # A shell's background job ignores SIGINT, and hands that on.
            preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
        )
    try:
        yield process
    finally:
        family = descendants(process)
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(60)
        for member in (*family, process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.3)
    return found


def logged(process, log, pattern):
    """The first group of `pattern`, once the process has written it."""

    def look():
        assert process.poll() is None, log.read_text()
        return re.search(pattern, log.read_text())

    return eventually(look)[1]


def held_process(hold):
    return psutil.Process(int(eventually(lambda: next(hold.iterdir(), None)).name))


def starting_process(parent, word):
    """The first new child with `word` in its command, while it is still importing."""
    known, deadline = set(descendants(parent)), time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        for child in set(descendants(parent)) - known:
            with suppress(psutil.Error):
                if word in " ".join(child.cmdline()):
                    return child
        time.sleep(0.01)
    raise AssertionError("It never started.")


class Server:
    """A running `woe serve`, seen through Prefect's REST API."""

    def __init__(self, folder, process):
        self.folder, self.process, self.auth = folder, process, None
        self.ui = logged(process, folder / "serve.log", r"UI is at (\S+)\. ")
        self.app = logged(process, folder / "serve.log", r"web app is at (\S+)")
        self.api = f"{self.ui}/api"

    def request(self, method, path, body):
        """Like the run form, it does not try again."""
        url = f"{self.api}/{path}"
        return httpx.request(method, url, json=body, timeout=60, auth=self.auth).raise_for_status()

    def post(self, path, **body):
        return self.request("POST", path, body).json()

    def deployment(self, name):
        (found,) = self.post("deployments/filter", deployments={"name": {"any_": [name]}})
        return found

    def start(self, name, **parameters):
        path = f"deployments/{self.deployment(name)['id']}/create_flow_run"
        return self.post(path, parameters=parameters)["id"]

    def of_run(self, kind, run_id):
        return self.post(f"{kind}/filter", flow_runs={"id": {"any_": [run_id]}})

    def runs(self, name):
        return self.post("flow_runs/filter", deployments={"name": {"any_": [name]}})

    def ended(self, run_id):
        def final():
            (found,) = self.of_run("flow_runs", run_id)
            return found["state_type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and found

        return eventually(final)

    def run_of(self, audit_id):
        """The id of the flow run that made an audit."""
        summaries = self.post("artifacts/filter", artifacts={"type": {"any_": ["markdown"]}})
        (run_id,) = {found["flow_run_id"] for found in summaries if audit_id in found["data"]}
        return run_id

    def logs(self, run_id):
        return self.post("logs/filter", logs={"flow_run_id": {"any_": [run_id]}})

    def said(self, run_id, last="Finished in state"):
        """A run's log. It reaches the server in batches, and the last can come after the state."""
        eventually(lambda: any(last in line["message"] for line in self.logs(run_id)))
        return [line["message"] for line in self.logs(run_id)]

    def events(self, name):
        wanted = {"event": {"prefix": ["woe."]}, "resource": {"id": [f"woe.audit.{name}"]}}
        return self.post("events/filter", filter=wanted)["events"]


@contextmanager
def serving(folder, *specs, **variables):
    with started(folder, "serve.log", "woe", "serve", *specs, "--port", 0, **variables) as process:
        yield Server(folder, process)


@contextmanager
def receiving():
    """A webhook with a `url`, the `texts` that it has accepted, and the `status` that it gives."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if receiver.status == 200:
                receiver.texts.append(message["text"])
            self.send_response(receiver.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as receiver:
        receiver.url = f"http://127.0.0.1:{receiver.server_port}/{SECRET}"
        receiver.texts, receiver.status = [], 200
        threading.Thread(target=receiver.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()


def write_spec(folder, name, **keys):
    (folder / f"{name}.yaml").write_text(json.dumps({"name": name} | keys))
    return f"{name}.yaml"


def loans_spec(folder, name, **keys):
    """A small audit of a linear model."""
    shutil.copy(ROOT / "data" / "loans.csv", folder)
    (folder / "held.py").write_text(HELD_EXPLAINER)
    small = {
        "data": {"training": "loans.csv", "target": "defaulted", "id": "application"},
        "model": {"train": "linear"},
        "rows": 6,
        "runs": 5,
        "explainers": {"lime": {"method": "lime", "samples": 200}},
    }
    return write_spec(folder, name, **small | keys)


def held_spec(folder, name, **keys):
    explainers = {"held": {"method": "python", "function": "held:explain"}}
    return loans_spec(folder, name, explainers=explainers, **keys)


def logged_spec(folder, name, top, **keys):
    """An audit that needs no model. It claims that "<script>" comes first, and `top` does."""
    columns = ["<script>", "b", "c"]
    values = ",".join("9" if column == top else "1" for column in columns)
    lines = [f"{row},{run},{values}" for row in range(4) for run in range(30)]
    (folder / f"{name}.csv").write_text("\n".join(["row_id,run," + ",".join(columns), *lines]))
    claim = {
        "explainers": {"log": {"method": "imported", "path": f"{name}.csv"}},
        "hypotheses": {"<script>": {"reference": ["<script>"], "top_k": 1}},
    }
    return write_spec(folder, name, **claim | keys)
