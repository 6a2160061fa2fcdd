"""Endpoints that misbehave, on loopback. test_endpoint_servers.py has the real servers."""

import logging
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from tenacity import wait_none

from support.endpoints import scoring
from support.http import Reply, serving
from woe_lib import InputError
from woe_lib.checks.check import findings_of
from woe_lib.data.columns.encoding import Encoding
from woe_lib.models.checks import check_model
from woe_lib.models.endpoint import EndpointDown, client, open_endpoint
from woe_lib.models.predictor import Predictor
from woe_lib.models.swap import answers_key, fixed_rows, refuse_swap
from woe_lib.spec.model import ModelOptions

TOKEN = "s3cret-t0ken"
TABLE = pd.DataFrame({"x": np.linspace(0.01, 0.99, 50)})
PROBABILITIES = np.column_stack([1 - TABLE.x, TABLE.x])
healthy = scoring(lambda frame: np.column_stack([1 - frame.x, frame.x]))


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setattr(client, "BACK_OFF", wait_none())
    monkeypatch.setenv("TOKEN", TOKEN)
    with ExitStack() as stack:
        yield lambda answer: stack.enter_context(serving(answer))


def opened(server, path="/invocations", share=1, **keys):
    return open_endpoint(ModelOptions(url=server.url + path, **keys), share).model


def scripted(*replies, then=healthy):
    script = list(replies)
    return lambda request: script.pop(0) if script else then(request)


def test_batches_go_a_few_at_a_time_and_come_back_in_order(serve):
    together = threading.Barrier(4, timeout=20)

    def answer(request):
        if request.json["dataframe_split"]["data"]:
            together.wait()
        return healthy(request)

    server = serve(answer)
    np.testing.assert_array_equal(opened(server, batch_rows=7).predict(TABLE), PROBABILITIES)
    assert max(len(sent.json["dataframe_split"]["data"]) for sent in server.requests) == 7


def test_processes_keep_to_the_rate_between_them(serve):
    server, start = serve(healthy), time.monotonic()
    keys = {"share": 2, "batch_rows": 10, "requests_per_second": 20}
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: opened(server, **keys).prepare(TABLE), range(2)))
    assert len(server.requests) == 12
    for earlier, sent in enumerate(server.requests):
        assert earlier <= 20 * (sent.at - start) + 2


def test_faults_are_retried_and_retry_after_is_waited_for(serve):
    faults = [Reply(status=status) for status in (500, 502, 503, 504, 408)]
    throttled = [Reply(status=429)] * 20 + [Reply(status=429, headers={"Retry-After": "0.5"})]
    server = serve(scripted(*faults, None, *throttled))
    np.testing.assert_array_equal(opened(server).predict(TABLE), PROBABILITIES)
    assert server.requests[27].at - server.requests[26].at >= 0.5


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda: Reply(f"no {TOKEN} ?key=hush-hush".encode(), 503), "status 503.* last of 9 tries"),
        (lambda: None, "could not be reached"),
        (lambda: time.sleep(0.3), "did not answer in time"),
        (lambda: Reply(status=429, headers={"Retry-After": "7200"}), "a wait of 7,200 seconds"),
    ],
)
def test_an_outage_names_the_endpoint_and_no_secret(serve, caplog, fault, words):
    caplog.set_level(logging.DEBUG)
    server = serve(lambda _: fault())
    timeout = 0.05 if "time" in words else 60
    with pytest.raises(EndpointDown, match=words) as caught:
        opened(server, "/invocations?key=hush-hush", token_env="TOKEN", timeout=timeout)
    down = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(down, OSError)
    assert down.retried
    assert str(down).startswith(f"The endpoint {server.url}/invocations ")
    assert TOKEN not in str(down) + caplog.text
    assert "hush" not in str(down) + caplog.text


def test_an_outage_is_not_met_again_by_every_batch(serve):
    up = [True]
    server = serve(lambda request: healthy(request) if up else Reply(status=503))
    model = opened(server, batch_rows=25)
    model.prepare(TABLE)
    up.clear()
    with pytest.raises(EndpointDown):
        model.predict(pd.concat([TABLE] * 100))
    assert len(server.requests) < 200


@pytest.mark.parametrize("status", [302, 307, 308])
def test_nothing_follows_a_redirect_to_another_server(serve, status):
    other = serve(healthy)
    moved = Reply(status=status, headers={"Location": f"{other.url}/invocations?sig=hush"})
    with pytest.raises(InputError, match=f"redirects to {other.url}/invocations, where nothing"):
        opened(serve(lambda _: moved), token_env="TOKEN")
    assert other.requests == []


def test_a_redirect_on_the_same_server_keeps_the_rows_and_the_token(serve):
    moved = Reply(status=307, headers={"Location": "/v7"})
    server = serve(lambda request: healthy(request) if request.path == "/v7" else moved)
    np.testing.assert_array_equal(opened(server, token_env="TOKEN").predict(TABLE), PROBABILITIES)
    assert {sent.headers["Authorization"] for sent in server.requests} == {f"Bearer {TOKEN}"}


@pytest.mark.parametrize("token", ["", f"Bearer {TOKEN}", f"{TOKEN}\nx", f"{TOKEN}é"])
def test_an_unusable_token_is_refused_unshown(serve, monkeypatch, token):
    monkeypatch.setenv("TOKEN", token)
    with pytest.raises(InputError, match=r"token_env names \$TOKEN") as refusal:
        opened(serve(healthy), token_env="TOKEN")
    assert TOKEN not in str(refusal.value)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply({"error": f"bad {TOKEN}"}, 401), r"\(bad \*\*\*\)\. Check the token in \$TOKEN"),
        (Reply(status=404), "Check the address"),
        (Reply(status=413), "Lower model.batch_rows"),
        (Reply(b"<html>Sign in"), "other than JSON"),
        (Reply({"outputs": []}), 'no list of "predictions"'),
    ],
)
def test_a_refusal_is_not_retried_and_gives_the_fix(serve, reply, words):
    server = serve(lambda _: reply)
    with pytest.raises(InputError, match=words):
        opened(server, token_env="TOKEN").predict(TABLE)
    assert len(server.requests) <= 2


@pytest.mark.parametrize(
    ("predict", "classes", "words"),
    [
        (lambda f: (f.x > 0.5).astype(int), None, r'labels \("0", "1"\).*pyfunc_predict_fn'),
        (lambda f: (f.x > 0.5).astype(float), ["no", "yes"], "labels"),
        (lambda f: f.x * 0, None, "labels"),
        (lambda f: (f.x * 5).round() - 1, None, "labels"),
        (lambda f: f.x > 0.5, None, "labels"),
        (lambda f: f.x.round(1).astype(str), None, "labels"),
        (lambda f: [{"label": "a", "score": x} for x in f.x], None, "labels"),
        (lambda f: [{"label": round(x), "p": x} for x in f.x], None, '"label", "p". Those are not'),
        (lambda f: f.x * 3, [0, 1], "not the probabilities"),
        (lambda f: np.column_stack([1 - f.x, f.x]), [1, 2, 3], "model.classes lists 3"),
        (lambda f: f.x[1:], None, "gave 49 answers for 50 rows"),
        (lambda f: [[0.5] * (1 + n % 2) for n in f.index], None, "neither one number"),
    ],
)
def test_what_is_not_a_probability_or_value_for_each_row_is_refused(serve, predict, classes, words):
    with pytest.raises(InputError, match=words):
        opened(serve(scoring(predict)), classes=classes).prepare(TABLE)


@pytest.mark.parametrize(
    ("predict", "given", "classes", "expected"),
    [
        (lambda f: (f.x * 900).round(), None, None, (TABLE * 900).round()),
        (lambda f: f.x, ["good", "bad"], ("good", "bad"), PROBABILITIES),
        (lambda f: [{"a": 1 - x, "b": x} for x in f.x], None, ("a", "b"), PROBABILITIES),
        (lambda f: [{"1": x, "0": 1 - x} for x in f.x], [0, 1], (0, 1), PROBABILITIES),
    ],
)
def test_points_one_probability_and_named_classes_are_read(
    serve, predict, given, classes, expected
):
    model = opened(serve(scoring(predict)), classes=given)
    np.testing.assert_array_equal(model.predict(TABLE), expected)
    assert model.classes == classes


def sent_as(serve, signature, values):
    server = serve(scoring(lambda frame: np.full(len(frame), 0.5), signature))
    opened(server).predict(pd.DataFrame({"it's": values}))
    return [row[0] for row in server.requests[-1].json["dataframe_split"]["data"]]


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("long", [2.9, -0.6], [3, -1]),
        ("long", [2**60 + 1], [2**60 + 1]),
        ("double", pd.array([1, None], dtype="Int64"), [1.0, None]),
        ("string", [7.0, np.nan], ["7", None]),
        ("string", pd.Categorical(["007", None]), ["007", None]),
        ("boolean", ["False", "true"], [False, True]),
        ("datetime", pd.to_datetime(["2024-02-29", None]), ["2024-02-29T00:00:00", None]),
        (None, [2.9, np.nan], [2.9, None]),
        (None, pd.Categorical([3, 4]), [3, 4]),
        (None, [True, None], [True, None]),
    ],
)
def test_values_arrive_in_the_signature_s_type(serve, kind, values, expected):
    sent = sent_as(serve, kind and f"""["it's": {kind} (required)]""", values)
    assert repr(sent) == repr(expected)


@pytest.mark.parametrize(
    ("kind", "values", "words"),
    [
        ("long", [1, np.nan], "has gaps"),
        ("integer", [1, 2**40], "takes it as int32"),
        ("boolean", ["no", "yes"], 'holds "no"'),
        ("double", ["1", "n/a"], 'holds "n/a"'),
        ("double", [1, np.inf], "infinity"),
    ],
)
def test_values_that_the_server_would_mangle_are_refused(serve, kind, values, words):
    with pytest.raises(InputError, match=words):
        sent_as(serve, f"""["it's": {kind} (required)]""", values)


@pytest.mark.parametrize(
    ("signature", "names", "count"),
    [
        ("[Tensor('float32', (-1, 4))]", None, 4),
        ("[double (required), long (required)]", None, 2),
        ("['a, b': double, 'c': Tensor('int64', (-1,))]", ("a, b", "c"), 2),
        ("['a': double (required), 'b': Array(double) (required)]", None, None),
    ],
)
def test_a_signature_is_read_whole_or_not_at_all(serve, signature, names, count):
    inputs = opened(serve(scoring(None, signature))).inputs
    assert (inputs.names, inputs.count) == (names, count)


def test_an_optional_column_may_be_absent(serve):
    signature = "['note': string (optional), 'x': double (required)]"
    model = opened(serve(scoring(lambda frame: frame.sum(axis=1), signature)))
    assert model.inputs.taken_from(TABLE) == ["x"]
    np.testing.assert_array_equal(model.predict(TABLE), TABLE)


def test_probabilities_are_picked_from_several_open_inference_outputs(serve):
    def tensor(name, datatype, shape, data=()):
        return {"name": name, "datatype": datatype, "shape": shape, "data": list(data)}

    def answer(request):
        if request.method == "GET":
            return Reply({"inputs": [tensor("x", "FP32", [-1])]})
        (sent,) = request.json["inputs"]
        assert (sent["datatype"], sent["shape"]) == ("FP32", [50])
        label = tensor("label", "INT64", [50], [round(x) for x in sent["data"]])
        both = tensor("probabilities", "FP32", [50, 2], [[1 - x, x] for x in sent["data"]])
        return Reply({"outputs": [label, both]})

    server = serve(answer)
    np.testing.assert_array_equal(opened(server, "/v2/models/m?v=1").predict(TABLE), PROBABILITIES)
    assert [sent.path for sent in server.requests[:2]] == [
        "/v2/models/m?v=1",
        "/v2/models/m/infer?v=1",
    ]


def test_replicas_pass_for_one_model_and_another_model_does_not():
    replica = PROBABILITIES.astype(np.float32).astype(float)
    refuse_swap(PROBABILITIES, replica, "endpoint")
    assert answers_key(replica) == answers_key(PROBABILITIES)
    other = PROBABILITIES.copy()
    other[7] += [0.001, -0.001]
    assert answers_key(other) != answers_key(PROBABILITIES)
    for swapped in (other, other[:, :1], other * np.nan):
        with pytest.raises(InputError, match="swapped during the audit"):
            refuse_swap(PROBABILITIES, swapped, "endpoint")
    assert fixed_rows(np.arange(1000.0)[:, None])[:, 0].tolist() == list(range(0, 1000, 5))


LOANS = TABLE.assign(y=np.linspace(3, 1, 50), home=["own", "rent"] * 25)


def by_name(frame):
    return frame.x - frame.y / 7 + (frame.home == "own")


def by_place(frame):
    return by_name(frame.set_axis(LOANS.columns, axis=1))


def in_fitted_order(frame):
    return by_name(frame.loc[:, frame.columns == LOANS.columns])


@pytest.mark.parametrize("status", [400, 500])
@pytest.mark.parametrize(
    ("predict", "columns", "positional"),
    [
        (by_name, LOANS.columns, False),
        (in_fitted_order, LOANS.columns, False),
        (by_place, LOANS.columns, True),
        (lambda frame: frame.to_numpy() @ [0.3, 2], ["x", "y"], True),
    ],
)
def test_an_endpoint_that_ignores_names_is_found_out(serve, predict, columns, positional, status):
    def answer(request):
        try:
            return scoring(predict)(request)
        except (TypeError, AttributeError):
            return Reply(status=status)

    server = serve(answer)
    model = opened(server)
    model.prepare(LOANS[columns])
    assert model.by_position() == positional
    assert len(server.requests) <= 8


@pytest.mark.parametrize(
    ("cast", "weight", "warned"), [(bool, 1, True), (object, 1, False), (bool, 0, True)]
)
def test_a_boolean_s_gap_that_arrives_as_false_is_reported(serve, cast, weight, warned):
    def predict(frame):
        owner = frame.owner.astype(cast)
        return frame.x + 5 * owner.isna() + weight * owner.isin([True])

    table = TABLE.assign(owner=pd.array([True, False, None, True, False] * 10, dtype="boolean"))
    model = opened(serve(scoring(predict)))
    model.prepare(table)
    checks = check_model(Predictor(model, Encoding.fit(table, table)), table, table, "predicted")
    found = [each.message for each in findings_of(checks) if each.code == "endpoint_gaps"]
    assert ['"owner"' in message for message in found] == [True] * warned


@pytest.mark.parametrize("as_text", [False, True])
def test_times_with_and_without_fractions_are_sent_in_one_format(serve, as_text):
    texts = ["2026-03-01 02:00:00", "2026-03-02 02:00:00.1", "2026-03-03"]
    times = pd.to_datetime(texts, format="ISO8601")
    sent = sent_as(serve, """["it's": datetime (required)]""", texts if as_text else times)
    assert pd.to_datetime(sent).tolist() == times.tolist()


def test_triton_is_sent_nan_for_a_gap_and_its_batch_size_is_named(serve):
    def answer(request):
        if request.method == "GET":
            return Reply({"inputs": [{"name": "x", "datatype": "FP32", "shape": [-1, 1]}]})
        data = request.json["inputs"][0]["data"]
        if None in data:
            return Reply({"error": "attempt to access JSON non-number as double"}, 400)
        if len(data) > 8:
            return Reply({"error": "inference request batch-size must be <= 8 for 'm'"}, 400)
        output = {"name": "y", "datatype": "FP32", "shape": [len(data)]}
        return Reply({"outputs": [output | {"data": np.nan_to_num(data, nan=7.5).tolist()}]})

    server, table = serve(answer), TABLE.mask(TABLE > 0.9)
    with pytest.raises(InputError, match=r"Set model\.batch_rows to 8"):
        opened(server, "/v2/models/m").predict(table)
    got = opened(server, "/v2/models/m", batch_rows=8).predict(table)
    np.testing.assert_array_equal(got, table.fillna(7.5))
