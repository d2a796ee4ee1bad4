"""Asking the API, one request at a time, by Wikimedia's rules."""

import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

import requests
import tenacity

from wikirecs.errors import InputError
from wikirecs.sources.api.settings import CrawlSettings
from wikirecs.sources.http import Fault, is_loopback, retry_after, session_for

TOKEN = "WIKIRECS_TOKEN"
# Seconds to keep trying a wiki that has shown itself to be there, and one that has not.
PATIENCE, FIRST_PATIENCE = 1_800, 3
# Wikimedia asks for a rest after each slow reply.
SLOW, REST = 1.0, 5.0

_ALWAYS = {"action": "query", "format": "json", "formatversion": 2}
_PASSING = re.compile(r"maxlag|ratelimited|readonly|internal_api_error.*")
_BACKOFF = tenacity.wait_exponential(multiplier=0.2, max=60)

log = logging.getLogger("wikirecs.crawl")

Json = dict[str, Any]


class QueryTimeout(Fault):
    """A query took too long. A smaller one may succeed."""


class Client:
    """A session with one wiki. Unless it is `patient`, it gives up on faults within seconds."""

    def __init__(self, settings: CrawlSettings, patient: bool = True) -> None:
        self.url = settings.api_url
        self.interval = 60 / settings.requests_per_minute
        self.requests = 0
        # How long the latest reply took.
        self.seconds = 0.0
        self._patient, self._reached, self._not_before = patient, False, 0.0
        self._local = is_loopback(self.url)
        self._session = session_for(self.url, settings.contact)
        if token := os.environ.get(TOKEN, "").strip():
            self._log_in(token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def query(self, divisible: bool = False, **parameters: Any) -> Iterator[Json]:
        """Each reply's `query` object, for as long as the wiki says to continue.

        A `divisible` query that takes too long raises `QueryTimeout`, and is not tried again.
        """
        onward: Json | None = {"continue": ""}
        while onward:
            reply = self._ask({**_ALWAYS, **parameters, **onward}, divisible)
            yield reply.get("query", {})
            onward = reply.get("continue")

    def _log_in(self, token: str) -> None:
        if not re.fullmatch(r"[!-~]+", token):
            raise InputError(f"{TOKEN} holds characters that no token has. Copy the token again.")
        if not (self.url.startswith("https:") or self._local):
            raise InputError(
                f"{TOKEN} would travel to {self.url} in clear text. Use https, or unset it."
            )

        # requests drops this header when a redirect changes the host or the port, or leaves https.
        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = f"Bearer {token}"
            return request

        self._session.auth = sign

    def _ask(self, parameters: Json, divisible: bool) -> Json:
        handed_on = (QueryTimeout,) if divisible else ()
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(
                lambda error: isinstance(error, Fault) and not isinstance(error, handed_on)
            ),
            wait=lambda state: max(_fault(state).wait or 0, _BACKOFF(state)),
            stop=self._is_hopeless,
            before_sleep=_announce,
            reraise=True,
        )
        try:
            # Lag is no reason to keep a person waiting for a single answer.
            return retrying(self._send, parameters | ({"maxlag": 5} if self._patient else {}))
        except handed_on:
            raise
        except Fault as fault:
            if self._reached or fault.wait is not None:
                raise InputError(
                    f"{self.url} keeps failing ({fault}). Try again later; a crawl will resume."
                ) from None
            raise self._no_wiki(str(fault)) from None

    def _is_hopeless(self, state: tenacity.RetryCallState) -> bool:
        is_there = self._reached or _fault(state).wait is not None
        limit = PATIENCE if self._patient and is_there else FIRST_PATIENCE
        return (state.seconds_since_start or 0) + state.upcoming_sleep > limit

    def _send(self, parameters: Json) -> Json:
        time.sleep(max(0, self._not_before - time.monotonic()))
        started = time.monotonic()
        self._not_before = started + self.interval
        self.requests += 1
        try:
            timeout = (10, 60) if self._reached and self._patient else (4, 8)
            response = self._session.get(self.url, params=parameters, timeout=timeout)
        except requests.RequestException as error:
            raise _as_fault(error) from None
        self.seconds = time.monotonic() - started
        if self.seconds > SLOW and self._patient and not self._local:
            self._not_before = max(self._not_before, time.monotonic() + REST)
        reply = self._checked(response)
        self._reached = True
        return reply

    def _checked(self, response: requests.Response) -> Json:
        status, wait = response.status_code, retry_after(response.headers)
        if status == 504 and wait is None:
            raise QueryTimeout("HTTP 504")
        if status in (408, 429) or status >= 500:
            raise Fault(f"HTTP {status}", 5 if wait is None and status == 429 else wait)
        if status in (401, 403):
            raise InputError(
                f"{self.url} refused the request (HTTP {status}). Check --contact and {TOKEN}."
            )
        if status >= 400 and not self._reached:
            raise self._no_wiki(f"HTTP {status}")
        reply = None
        with suppress(ValueError):
            reply = response.json()
        if not isinstance(reply, dict):
            raise Fault("the reply is not JSON")
        if isinstance(error := reply.get("error"), dict):
            code = str(error.get("code"))
            if "Timeout" in code:
                raise QueryTimeout(code)
            if _PASSING.fullmatch(code):
                raise Fault(code, 5 if wait is None else wait)
            if code == "readapidenied" or code.startswith("mwoauth"):
                raise InputError(f"{self.url} wants a login ({code}). Set a valid {TOKEN}.")
            raise InputError(f"{self.url} refused a query ({code}): {error.get('info')}")
        if "warnings" in reply:
            # The wiki ignores what it does not understand, and would answer another question.
            raise InputError(
                f"{self.url} did not understand a query, so its answer can't be trusted: "
                f"{reply['warnings']}. If its MediaWiki is old, import an XML export instead."
            )
        if not reply.keys() & {"batchcomplete", "continue"}:
            raise Fault("the reply is not MediaWiki's")
        return reply

    def _no_wiki(self, cause: str) -> InputError:
        return InputError(
            f"No MediaWiki API answers at {self.url} ({cause}). Check your connection, and give "
            "--wiki the URL of api.php, as the wiki's page Special:Version shows it."
        )


def _as_fault(error: requests.RequestException) -> Fault:
    if isinstance(error, requests.ReadTimeout):
        return QueryTimeout("it timed out")
    secure = "secure " if isinstance(error, requests.exceptions.SSLError) else ""
    return Fault(f"the {secure}connection failed")


def _fault(state: tenacity.RetryCallState) -> Fault:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, Fault)
    return fault


def _announce(state: tenacity.RetryCallState) -> None:
    level = logging.WARNING if state.upcoming_sleep >= 5 else logging.DEBUG
    log.log(level, "A request failed (%s). Waiting %.0f s.", _fault(state), state.upcoming_sleep)
