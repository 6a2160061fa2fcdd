"""Sends rate-limited, retried requests to one endpoint, and shows its token to nobody else."""

import json
import os
import random
import re
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

import httpx
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    wait_exponential,
    wait_random,
)

from woe_lib.errors import InputError
from woe_lib.http_calls import MOST_REDIRECTS, REPEATING_REDIRECTS, retry_after, unlogged
from woe_lib.spec.model import ModelOptions
from woe_lib.text import printable

ATTEMPTS = 9
BACK_OFF = wait_exponential(multiplier=0.25, max=30) + wait_random(0, 0.25)
"""The waits between attempts add up to about a minute, which outlasts a server's restart."""

_PATIENCE_SECONDS = 600
_REQUEST_SECONDS = 120
_CONNECT_SECONDS = 10
_IN_FLIGHT = 4
_CRASHED = ". Its log may say why: a model that is sent the wrong columns fails like this too"

Part = TypeVar("Part")
Result = TypeVar("Result")
_abandoned: ContextVar[threading.Event] = ContextVar("abandoned")
_on_trial = ContextVar("on_trial", default=False)


class EndpointDown(OSError):
    """The endpoint kept failing. `status` is its last answer, if it gave one.

    As with any OSError, the message ends with no full stop.
    """

    retried = True
    status: int | None = None


@contextmanager
def on_trial() -> Iterator[None]:
    """Marks this thread's requests as ones that a model may fail on: a 500 is tried only twice."""
    before = _on_trial.set(True)
    try:
        yield
    finally:
        _on_trial.reset(before)


class _Failed(Exception):
    """One attempt went wrong in a way that the next may not."""

    def __init__(self, problem: str, status: int | None = None, wait: float = 0.0) -> None:
        super().__init__(problem)
        self.status, self.wait = status, wait


class _Pace:
    """Spaces out the requests of all threads."""

    def __init__(self, interval: float, first: float) -> None:
        self._interval, self._next = interval, time.monotonic() + first
        self._held_until = 0.0
        self._turn = threading.Lock()

    def wait(self) -> None:
        with self._turn:
            while (left := max(self._next, self._held_until) - time.monotonic()) > 0:
                time.sleep(left)
            self._next = time.monotonic() + self._interval

    def hold(self, seconds: float) -> None:
        self._held_until = max(self._held_until, time.monotonic() + seconds)


class Client:
    """Calls the endpoint from one of `share` processes. `name` is its URL without the query."""

    def __init__(self, options: ModelOptions, share: int) -> None:
        try:
            self.url = httpx.URL(options.url or "")
        except httpx.InvalidURL as error:
            raise InputError(f"model.url is not a web address ({error}). Correct it.") from None
        self.name = _shown(self.url)
        self._options = options
        self._in_flight = max(1, _IN_FLIGHT // share)
        token = _token(options.token_env)
        # A server may quote what it was sent. Short values, as in `?v=2`, are not secrets.
        asked = [self.url.query.decode(), *(value for _, value in self.url.params.multi_items())]
        secrets = [token, json.dumps(token)[1:-1], *(text for text in asked if len(text) >= 8)]
        self._secrets = [secret for secret in secrets if secret]
        seconds = min(options.timeout, _REQUEST_SECONDS)
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)),
        )
        weakref.finalize(self, self._http.close)
        interval = share / options.requests_per_second if options.requests_per_second else 0.0
        # Processes that start together would otherwise send together.
        self._pace = _Pace(interval, random.SystemRandom().uniform(0, interval - interval / share))

    def each(self, ask: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
        """Returns `ask(part)` for each part, a few at a time. If one fails, the rest give up."""
        if len(parts) == 1:
            return [ask(parts[0])]
        abandoned, context = threading.Event(), copy_context()
        context.run(_abandoned.set, abandoned)
        pool = ThreadPoolExecutor(self._in_flight)
        try:
            return list(pool.map(lambda part: context.copy().run(ask, part), parts))
        finally:
            abandoned.set()
            pool.shutdown(wait=False, cancel_futures=True)

    def send(self, url: httpx.URL, body: Any = None) -> httpx.Response:
        """Returns the response to a POST of `body`, or to a GET if there is none.

        Transient failures are retried. Raises EndpointDown if they persist.
        """
        retrying = Retrying(
            retry=retry_if_exception_type(_Failed), wait=BACK_OFF, stop=_hopeless, reraise=True
        )
        request = self._http.build_request("GET", url)
        if body is not None:
            # httpx would refuse NaN, which is the only gap that Triton takes.
            content = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
            headers = {"Content-Type": "application/json"}
            request = self._http.build_request("POST", url, content=content, headers=headers)
        try:
            return retrying(self._attempt, request)
        except _Failed as failed:
            tries = retrying.statistics["attempt_number"]
            down = EndpointDown(
                f"The endpoint {self.name} {failed}"
                + (f", on the last of {tries} tries" if tries > 1 else "")
                + (_CRASHED if failed.status == 500 else "")
            )
            down.status = failed.status
            raise down from None

    def read(self, response: httpx.Response, advice: str) -> Any:
        """Returns a successful response's JSON, or else raises InputError.

        `advice` ends the message, unless the status code suggests something better.
        """
        if response.is_success:
            try:
                return response.json()
            except ValueError:
                raise self.refusal(
                    "answered with something other than JSON. Check that it is the scoring "
                    "address, and not a page to sign in on."
                ) from None
        status, variable = response.status_code, self._options.token_env
        if status in (401, 403) and variable:
            advice = f"Check the token in ${variable}."
        elif status in (401, 403):
            advice = "Put its token in an environment variable, and name that in model.token_env."
        elif status in (404, 405):
            advice = "Check the address, and model.protocol."
        elif status == 413:
            advice = f"Lower model.batch_rows, which is {self._options.batch_rows:,}."
        elif most := re.search(r"batch-size must be <= (\d+)", response.text):  # Triton's words.
            advice = f"Set model.batch_rows to {most[1]}, the model's max_batch_size."
        raise self.refusal(f"{self._answered(response)}. {advice}")

    def refusal(self, problem: str) -> InputError:
        """Returns an InputError about this endpoint, with any secret in `problem` masked."""
        return InputError(f"model.url: {self.name} {self._hidden(problem)}")

    def _attempt(self, request: httpx.Request) -> httpx.Response:
        for _ in range(MOST_REDIRECTS + 1):
            self._pace.wait()
            try:
                with unlogged():
                    response = self._http.send(request)
            except httpx.TimeoutException as error:
                raise _Failed(f"did not answer in time ({type(error).__name__})") from None
            except httpx.RequestError as error:
                reason = self._brief(str(error)) or type(error).__name__
                raise _Failed(f"could not be reached ({reason})") from None
            if response.next_request is None:
                return self._unless_failed(response)
            request = self._redirected(response, response.next_request)
        raise self.refusal("redirects without end. Give the address that answers.")

    def _unless_failed(self, response: httpx.Response) -> httpx.Response:
        status = response.status_code
        if status not in (408, 425, 429) and (status < 500 or status == 501):
            return response
        problem, wait = self._answered(response), retry_after(response) or 0.0
        if wait > _PATIENCE_SECONDS:
            problem += f" and asked for a wait of {wait:,.0f} seconds"
        else:
            self._pace.hold(wait)
        raise _Failed(problem, status, wait)

    def _redirected(self, response: httpx.Response, moved: httpx.Request) -> httpx.Request:
        """Returns the redirected request, if it is the same request to the same scheme and host."""
        elsewhere = (moved.url.scheme, moved.url.netloc) != (self.url.scheme, self.url.netloc)
        repeats = moved.method == response.request.method == "GET"
        if elsewhere or not (repeats or response.status_code in REPEATING_REDIRECTS):
            raise self.refusal(
                f"redirects to {_shown(moved.url)}, where nothing was sent. If that is the "
                "model, give it as model.url. If it is a page to sign in on, check the token."
            )
        return moved

    def _answered(self, response: httpx.Response) -> str:
        reason = self._brief(_reason(response))
        return f"answered with status {response.status_code}" + (f" ({reason})" if reason else "")

    def _brief(self, text: str) -> str:
        text = printable(" ".join(self._hidden(text).split())).rstrip(".")
        return text if len(text) <= 300 else f"{text[:300]}..."

    def _hidden(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text


def _hopeless(state: RetryCallState) -> bool:
    failed = state.outcome.exception() if state.outcome else None
    assert isinstance(failed, _Failed)
    if (abandoned := _abandoned.get(None)) and abandoned.is_set():
        return True
    # An endpoint that throttles is working, so only the clock limits those tries.
    most = 2 if failed.status == 500 and _on_trial.get() else ATTEMPTS
    spent = state.attempt_number >= most and failed.status != 429
    return spent or (state.seconds_since_start or 0) + failed.wait > _PATIENCE_SECONDS


def _reason(response: httpx.Response) -> str:
    """Returns the server's reason for a failure, without the rows that MLflow quotes first."""
    with suppress(ValueError, AttributeError):
        said = response.json()
        if trace := str(said.get("stack_trace") or "").strip():
            return trace.rpartition("\n  ")[2].partition("\n")[2] or trace
        message = said.get("message") or said.get("error") or said.get("detail") or ""
        return str(message).rpartition("\nError: ")[2].rpartition("]'. Error: ")[2]
    return "" if response.text.lstrip().startswith("<") else response.text


def _token(variable: str | None) -> str:
    if variable is None:
        return ""
    token = os.environ.get(variable, "").strip()
    if not token:
        raise InputError(
            f"model.token_env names ${variable}, which is not set. Put the endpoint's token in "
            "it, wherever the audit runs."
        )
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise InputError(
            f"model.token_env names ${variable}, which holds a space, a line break or a letter "
            'that no token has. Put the token alone in it, without "Bearer".'
        )
    return token


def _shown(url: httpx.URL) -> str:
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))
