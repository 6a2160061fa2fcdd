"""A lender's table and model, and servers on loopback that score it."""

import os
import random
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import httpx
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from support.http import Reply, serving


def applicants(count=150):
    """Features with gaps, categories, whole numbers and booleans, and a 0/1 target."""
    draw = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "income": draw.normal(50, 15, count),
            "late": draw.integers(0, 6, count),
            "region": draw.choice(["north", "süd", "east"], count),
            "owner": draw.random(count) < 0.5,
        }
    )
    risk = table.late - table.income / 15 + (table.region == "east") - table.owner + 1
    table.loc[::7, "income"] = np.nan
    table.loc[1::9, "region"] = np.nan
    return table, (risk + draw.normal(size=count) > 0).astype(int)


def fitted(table, target, estimator=None):
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["income", "late"]),
        (OneHotEncoder(), ["region", "owner"]),
    )
    return make_pipeline(columns, estimator or LogisticRegression()).fit(table, target)


def scoring(predict, signature=None):
    """For `serving`: answers in MLflow's protocol. `signature` is as MLflow prints one."""

    def answer(request):
        sent = request.json["dataframe_split"]
        if not sent["columns"]:
            quoted = f" with schema '{signature}'. Error: Model is missing inputs"
            return Reply({"message": quoted if signature else "No data."}, 400)
        answers = predict(pd.DataFrame(sent["data"], columns=sent["columns"]))
        return Reply({"predictions": answers if isinstance(answers, list) else answers.tolist()})

    return answer


@contextmanager
def unreliable(url):
    """A proxy for `url` that fails a tenth of the requests, and counts them in `failed`."""
    faults = [Reply(status=500), Reply(status=502), Reply(status=503), None]
    faults.append(Reply(status=429, headers={"Retry-After": "0"}))
    draw, turn = random.Random(1), threading.Lock()

    def answer(request):
        with turn:
            if draw.random() < 0.1:
                proxy.failed += 1
                return faults[proxy.failed % len(faults)]
        headers = {"Content-Type": "application/json"}
        got = client.request(request.method, request.path, content=request.body, headers=headers)
        return Reply(got.content, got.status_code)

    with (
        httpx.Client(base_url=url, timeout=60, trust_env=False) as client,
        serving(answer) as proxy,
    ):
        proxy.failed = 0
        yield proxy


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [bound.getsockname()[1] for bound in sockets]
    for bound in sockets:
        bound.close()
    return ports


@contextmanager
def running(command, ready_url, folder, **variables):
    """Start a server, and yield a function that waits until it is ready."""
    log = folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [*map(str, command)],
            cwd=folder,
            env=os.environ | variables,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def ready():
        deadline = time.monotonic() + 300
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if httpx.get(ready_url, trust_env=False).is_success:
                    return
            time.sleep(0.2)
        raise AssertionError(log.read_text())

    try:
        yield ready
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
