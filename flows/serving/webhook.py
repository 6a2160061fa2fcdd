"""Delivers alerts to a webhook. Its URL is a secret, which no message or log may hold."""

import html
import math
import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx
from tenacity import RetryCallState, Retrying, retry_if_result, stop_after_attempt

from woe_lib.http_calls import MOST_REDIRECTS, REPEATING_REDIRECTS, retry_after, unlogged
from woe_lib.spec.notify import Notify

# Slack splits a longer text. At four bytes each, this is also within Teams' 28 KB.
MOST_CHARACTERS = 4_000
_LAST_CHARACTERS = 600
_TIMEOUT_SECONDS = 10
_ATTEMPTS = 3
_LONGEST_WAIT_SECONDS = 30
# These statuses reject the message itself. Any other is a fault of the webhook, which may pass.
_NEVER_TAKEN = (400, 413, 415, 422)
# A Teams workflow answers 400 when it is off, too. Only these of its codes are about the message.
_ABOUT_THE_MESSAGE = re.compile("Content|Schema|Payload|Body|TooLarge")


def deliver(text: str, notify: Notify, warn: Callable[[str], None]) -> bool:
    """Posts plain text. Returns False if this alert and later ones should wait for a retry."""
    variable = notify.webhook_env
    if not (url := os.environ.get(variable, "").strip()):
        warn(f"notify: ${variable} is not set. Alerts wait in the store until it is.")
        return False
    webhook = f"notify: the webhook in ${variable}"
    try:
        response = _post(url, _card(text) if notify.format == "teams" else _slack(text))
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, OSError) as error:
        kind = type(error).__name__
        warn(f"{webhook} could not be reached ({kind}). The next audit tries again.")
        return False
    status, code = _status(response), _workflow_error(response)
    if httpx.codes.is_success(status):
        return True
    if status in _NEVER_TAKEN and (status != 400 or not code or _ABOUT_THE_MESSAGE.search(code)):
        title = text.partition("\n")[0]
        warn(
            f'{webhook} refused the alert "{title}" with status {status}, so it is dropped. '
            f"Check that notify.format, now `{notify.format}`, suits the webhook."
        )
        return True
    reason = f" ({code})" if code else ""
    warn(f"{webhook} answered with status {status}{reason}. The next audit tries again.")
    return False


def _status(response: httpx.Response) -> int:
    """Returns the real status. Teams' older connectors answer 200, and give it in the body."""
    said = re.search(r"returned HTTP error (\d{3})", response.text) if response.is_success else None
    return int(said[1]) if said else response.status_code


def _workflow_error(response: httpx.Response) -> str | None:
    """Returns the code of a Teams workflow's error, such as WorkflowTriggerIsNotEnabled."""
    with suppress(ValueError, LookupError, TypeError):
        if re.fullmatch("[A-Z][A-Za-z]{1,60}", code := response.json()["error"]["code"]):
            return str(code)
    return None


def _slack(text: str) -> dict[str, Any]:
    # Slack reads <...> as a link or a mention, such as <!channel>.
    escaped = [html.escape(character, quote=False) for character in text]
    return {"text": _shortened(escaped), "mrkdwn": False, "unfurl_links": False}


def _card(text: str) -> dict[str, Any]:
    # A TextRun is shown as it is. A TextBlock would be read as Markdown, links and all.
    body = [
        {
            "type": "RichTextBlock",
            "inlines": [{"type": "TextRun", "text": line, "weight": "Default" if n else "Bolder"}],
        }
        for n, line in enumerate(_shortened(list(text)).split("\n"))
    ]
    card = {"type": "AdaptiveCard", "version": "1.2", "body": body}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def _shortened(characters: list[str]) -> str:
    """Joins the text, cut to the limit. It keeps the end, which names the audit and its report.

    Each item is one character or one escape, so no escape is split.
    """
    if sum(map(len, characters)) <= MOST_CHARACTERS:
        return "".join(characters)
    end = "..." + "".join(reversed(_fitting(characters[::-1], _LAST_CHARACTERS)))
    return "".join(_fitting(characters, MOST_CHARACTERS - len(end))) + end


def _fitting(characters: list[str], room: int) -> list[str]:
    for count, character in enumerate(characters):
        if (room := room - len(character)) < 0:
            return characters[:count]
    return characters


def _post(url: str, message: dict[str, Any]) -> httpx.Response:
    """Posts the message, and tries again if the server asks for a short wait."""
    retrying = Retrying(
        retry=retry_if_result(lambda response: _asked_wait(response) <= _LONGEST_WAIT_SECONDS),
        wait=lambda state: _asked_wait(_last_response(state)),
        stop=stop_after_attempt(_ATTEMPTS),
        retry_error_callback=_last_response,
    )
    with unlogged(), httpx.Client(timeout=_TIMEOUT_SECONDS) as client:
        return retrying(_follow, client, client.build_request("POST", url, json=message))


def _last_response(state: RetryCallState) -> httpx.Response:
    assert state.outcome is not None
    response: httpx.Response = state.outcome.result()
    return response


def _asked_wait(response: httpx.Response) -> float:
    """Returns the seconds after which a busy server invites another try, or else infinity."""
    seconds = retry_after(response) if response.status_code in (429, 503) else None
    return math.inf if seconds is None else seconds


def _follow(client: httpx.Client, request: httpx.Request) -> httpx.Response:
    response = client.send(request)
    for _ in range(MOST_REDIRECTS):
        moved = response.next_request
        if moved is None or response.status_code not in REPEATING_REDIRECTS:
            break
        if response.url.scheme == "https" and moved.url.scheme != "https":
            break
        response = client.send(moved)
    return response
