"""The MediaWiki API client: serial requests, with Wikimedia's rate limits and retry rules."""

import logging
import os
import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from statistics import fmean
from typing import Any, Self

import requests
import tenacity

from wikirecs.errors import InputError
from wikirecs.sources.api.settings import CrawlSettings
from wikirecs.sources.http import TransientError, is_loopback, retry_after, session_for

TOKEN = "WIKIRECS_TOKEN"
# Seconds to keep retrying a wiki that has responded before, and one that has not.
PATIENCE, FIRST_PATIENCE = 1_800, 3
# In seconds: a reply that counts as slow, and the pause that Wikimedia asks for after one.
SLOW, SLOW_PAUSE = 1.0, 5.0

_COMMON_PARAMETERS = {"action": "query", "format": "json", "formatversion": 2}
_TRANSIENT_CODES = re.compile(r"maxlag|ratelimited|readonly|internal_api_error.*")
# The warnings after which the wiki has answered another query than the one that was meant.
_NOT_UNDERSTOOD = re.compile(r"unrecognized|too many values|invalid|non-normalized", re.IGNORECASE)
_BACKOFF = tenacity.wait_exponential(multiplier=0.2, max=60)

log = logging.getLogger("wikirecs.crawl")

Json = dict[str, Any]


class QueryTimeout(TransientError):
    """A query took too long. A smaller one may succeed."""


class Client:
    """An HTTP session with one wiki. Unless it is `patient`, it retries for only a few seconds."""

    def __init__(self, settings: CrawlSettings, patient: bool = True) -> None:
        self.url = settings.api_url
        self.interval = 60 / settings.requests_per_minute
        self.requests = 0
        # How long the wiki took to start its latest reply.
        self.seconds = 0.0
        # What each of the latest requests cost, in seconds, with the wait that follows it.
        self._costs: deque[float] = deque(maxlen=20)
        self._contact, self._refusals = settings.contact, 0
        self._warned: set[str] = set()
        self._patient, self._reached, self._not_before = patient, False, 0.0
        self._local = is_loopback(self.url)
        self._session = session_for(self.url, settings.contact)
        if token := os.environ.get(TOKEN, "").strip():
            self._log_in(token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    @property
    def pace(self) -> float:
        """The seconds that a request has lately cost, rests included."""
        return fmean(self._costs or [self.interval])

    @property
    def latest_cost(self) -> float:
        """As `pace`, for the latest request alone."""
        return self._costs[-1]

    def query(self, divisible: bool = False, **parameters: Any) -> Iterator[Json]:
        """Run a query, and yield each reply's `query` object, following continuations.

        A `divisible` query that takes too long raises `QueryTimeout`, and is not tried again.
        """
        continuation: Json | None = {"continue": ""}
        while continuation:
            reply = self._request({**_COMMON_PARAMETERS, **parameters, **continuation}, divisible)
            yield reply.get("query", {})
            continuation = reply.get("continue")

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

    def _request(self, parameters: Json, divisible: bool) -> Json:
        not_retried = (QueryTimeout,) if divisible else ()
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(
                lambda error: (
                    isinstance(error, TransientError) and not isinstance(error, not_retried)
                )
            ),
            wait=lambda state: max(_last_error(state).wait or 0, _BACKOFF(state)),
            stop=self._should_stop,
            before_sleep=_log_retry,
            reraise=True,
        )
        try:
            # Lag is no reason to keep a person waiting for a single answer.
            return retrying(self._send, parameters | ({"maxlag": 5} if self._patient else {}))
        except not_retried:
            raise
        except TransientError as fault:
            if self._reached or fault.wait is not None:
                raise InputError(
                    f"{self.url} keeps failing ({fault}). Try again later; a crawl will resume."
                    + f" {self._about_contact()}" * ("429" in str(fault))
                ) from None
            raise self._no_wiki(str(fault)) from None

    def _should_stop(self, state: tenacity.RetryCallState) -> bool:
        has_responded = self._reached or _last_error(state).wait is not None
        limit = PATIENCE if self._patient and has_responded else FIRST_PATIENCE
        return (state.seconds_since_start or 0) + state.upcoming_sleep > limit

    def _send(self, parameters: Json) -> Json:
        time.sleep(max(0, self._not_before - time.monotonic()))
        started = time.monotonic()
        self._not_before = started + self.interval
        self.requests += 1
        try:
            timeout = (4, 8) if self._patient and not self._reached else (10, 60)
            response = self._session.get(self.url, params=parameters, timeout=timeout)
        except requests.RequestException as error:
            raise _as_transient_error(error) from None
        self.seconds = response.elapsed.total_seconds()
        if self.seconds > SLOW and self._patient and not self._local:
            self._not_before = max(self._not_before, time.monotonic() + SLOW_PAUSE)
        self._costs.append(max(self._not_before, time.monotonic()) - started)
        reply = self._checked(response)
        self._reached = True
        return reply

    def _checked(self, response: requests.Response) -> Json:
        status, wait = response.status_code, retry_after(response.headers)
        if status == 504 and wait is None:
            raise QueryTimeout("HTTP 504")
        self._refusals += status == 429
        if status == 429 and self._refusals == 3:
            log.warning("The wiki keeps asking us to slow down. %s", self._about_contact())
        if status in (408, 429) or status >= 500:
            raise TransientError(f"HTTP {status}", 5 if wait is None and status == 429 else wait)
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
            raise TransientError("the reply is not JSON")
        if isinstance(error := reply.get("error"), dict):
            code = str(error.get("code"))
            if "Timeout" in code:
                raise QueryTimeout(code)
            if _TRANSIENT_CODES.fullmatch(code):
                raise TransientError(code, 5 if wait is None else wait)
            if code == "readapidenied" or code.startswith("mwoauth"):
                raise InputError(f"{self.url} wants a login ({code}). Set a valid {TOKEN}.")
            raise InputError(f"{self.url} refused a query ({code}): {error.get('info')}")
        self._check_warnings(reply)
        if not reply.keys() & {"batchcomplete", "continue"}:
            raise TransientError("the reply is not MediaWiki's")
        return reply

    def _check_warnings(self, reply: Json) -> None:
        for module, warning in reply.get("warnings", {}).items():
            if _NOT_UNDERSTOOD.search(text := " ".join(map(str, warning.values()))):
                raise InputError(
                    f"{self.url} did not understand a query, so its answer can't be trusted: "
                    f"{text} If its MediaWiki is old, import an XML export instead."
                )
            # A reply that was cut for its size says so under `result`, and is continued.
            if module == "result" and "continue" not in reply:
                raise InputError(f"{self.url} cut a reply short: {text}")
            if module != "result" and text not in self._warned:
                self._warned.add(text)
                log.warning("The wiki says: %s", text)

    def _about_contact(self) -> str:
        return (
            f"Check that it recognises the contact {self._contact!r}, and that no other program "
            "uses it. Or lower crawl.requests_per_minute."
        )

    def _no_wiki(self, cause: str) -> InputError:
        return InputError(
            f"No MediaWiki API answers at {self.url} ({cause}). Check your connection, and give "
            "--wiki the URL of api.php, as the wiki's page Special:Version shows it."
        )


def _as_transient_error(error: requests.RequestException) -> TransientError:
    if isinstance(error, requests.ReadTimeout):
        return QueryTimeout("it timed out")
    secure = "secure " if isinstance(error, requests.exceptions.SSLError) else ""
    return TransientError(f"the {secure}connection failed")


def _last_error(state: tenacity.RetryCallState) -> TransientError:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, TransientError)
    return fault


def _log_retry(state: tenacity.RetryCallState) -> None:
    level = logging.WARNING if state.upcoming_sleep >= 5 else logging.DEBUG
    log.log(
        level, "A request failed (%s). Waiting %.0f s.", _last_error(state), state.upcoming_sleep
    )
