"""What hosted providers share: their options, their pin, and which key may go to which address."""

import base64
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

from msgspec import Meta

from dropdex.embedders.calls import FOR_DOCUMENTS, Limits, Patience, Send, caller
from dropdex.embedders.embedder import Encode
from dropdex.embedders.options import local_choices, read_options
from dropdex.embedders.pin import Pin
from dropdex.embedders.problems import unavailable, wrong
from dropdex.embedders.providers import require
from dropdex.embedders.replies import redacted
from dropdex.settings import EmbedderChoice, Settings

Dimensions = Annotated[int, Meta(gt=0)]
SHARED = {
    "api_key": str,
    "api_base": str,
    "timeout": Annotated[float, Meta(gt=0, le=FOR_DOCUMENTS.total_seconds)],
    "max_retries": Annotated[int, Meta(ge=0)],
}


@dataclass(frozen=True)
class Access:
    """How this host reaches a pin's service."""

    url: str | None = field(repr=False)  # None: the provider's own.
    key: str | None = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    timeout: float
    details: dict[str, Any]


@dataclass(frozen=True)
class Service:
    module: str
    package: str
    limits: Limits
    open: Callable[[Pin, Access], Send]
    home: str | None  # The provider's own origin.
    variables: Mapping[str, tuple[str, ...]]  # For an option that the settings leave out.
    deciding: Mapping[str, Any] = field(default_factory=dict)  # Options that decide the vectors.
    details: Mapping[str, Any] = field(default_factory=dict)  # Options that another host needs as well.
    private: Mapping[str, Any] = field(default_factory=dict)  # Options that may hold a secret.
    required: tuple[str, ...] = ("api_key",)
    tidy: Callable[[dict[str, Any]], dict[str, Any]] = dict  # Gives each option its one spelling.

    def describe(self, choice: EmbedderChoice, settings: Settings) -> Pin:
        options = self._options(choice)
        if "model_name" not in options:
            raise wrong(
                f"The {choice.provider} embedder needs a model: a default could change under the index.",
                "Set model_name under [embedder.config].",
            )
        return Pin(
            provider=choice.provider,
            model=options["model_name"],
            query_prefix=options.get("query_prefix", ""),
            document_prefix=options.get("document_prefix", ""),
            dimension=options.get("dimensions"),
            endpoint=self._origin(options),
            options=_only(options, self.deciding),
            details=_only(options, self.details),
        )

    def prepare(self, pin: Pin, settings: Settings) -> None:
        self._local(pin, settings)

    def connect(self, pin: Pin, settings: Settings) -> Encode:
        options = self._local(pin, settings)
        patience = Patience(
            options.get("timeout", FOR_DOCUMENTS.attempt_seconds),
            FOR_DOCUMENTS.total_seconds,
            options.get("max_retries", FOR_DOCUMENTS.retries),
        )
        url, key = options.get("api_base"), options.get("api_key")
        headers = {name: str(value) for name, value in options.get("default_headers", {}).items()}
        secrets = [key or ""]
        if url and "@" in (parts := urlsplit(url)).netloc:
            # Clients log their URLs, so the password moves to a header.
            url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            headers["Authorization"] = f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"
            secrets.append(password or user)
        secrets += [part for value in headers.values() for part in (value, value.rpartition(" ")[2])]
        details = _only(options, self.details)
        try:
            send = self.open(pin, Access(url, key, headers, patience.attempt_seconds, details))
        except Exception as error:  # A client may be too old, half installed, or refuse its settings.
            reason = redacted(f"{type(error).__name__}: {error}", secrets)
        else:
            return caller(pin, send, self.limits, patience, secrets)
        raise unavailable(
            f"The client of {pin.label} cannot start: {reason}.",
            f"Check the settings, or run `pip install --upgrade {self.package}`.",
        )

    def _local(self, pin: Pin, settings: Settings) -> dict[str, Any]:
        """The pin's details, with the key and address from this host. A pin alone never directs a key."""
        require(self.module, self.package, pin)
        choices = [choice for choice in local_choices(settings) if choice.provider == pin.provider]
        named = sorted(map(self._options, choices), key=lambda options: self._distance(options, pin))
        fitting = [options for options in named if self._origin(options) == pin.endpoint]
        # The same embedder at another address has moved there. Probe vectors tell if it is another after all.
        fitting += [options for options in named if self._is(options, pin)]
        if not fitting:
            environment = self._options(EmbedderChoice(pin.provider))
            if self._origin(environment) == pin.endpoint:
                fitting.append(environment)
            elif pin.endpoint is None:
                fitting.append({**environment, "api_base": None})
        if not fitting and "api_key" in self.required:
            raise wrong(
                f"{pin.label} is at {pin.endpoint}, which gets no key until this host's settings name it.",
                "Set api_base under [embedder.config], or under [embedder.previous.config] during a move.",
            )
        local = fitting[0] if fitting else {"api_base": pin.endpoint}
        # Another embedder's options lend it a key and an address, but not a deployment.
        options = {**pin.details, **local} if self._is(local, pin) else {**local, **pin.details}
        for name in self.required:
            if not options.get(name):
                raise wrong(
                    f"The {pin.provider} embedder has no {name}.",
                    f"Set {' or '.join(self.variables[name][:2])}, or {name} under [embedder.config] "
                    "([embedder.previous.config] for the embedder that an index is moving from).",
                )
        return options

    def _is(self, options: Mapping[str, Any], pin: Pin) -> bool:
        return options.get("model_name") == pin.model and _only(options, self.deciding) == pin.options

    def _distance(self, options: Mapping[str, Any], pin: Pin) -> tuple[bool, ...]:
        """The embedder itself comes first, then a section that names no model, then another model's."""
        return (
            not self._is(options, pin),
            "model_name" in options,
            _only(options, self.details) != pin.details,
        )

    def _options(self, choice: EmbedderChoice) -> dict[str, Any]:
        types = {**SHARED, **self.deciding, **self.details, **self.private}
        found = {
            name: next(filter(None, (os.environ.get(variable) for variable in variables)), None)
            for name, variables in self.variables.items()
        }
        options = self.tidy(read_options(replace(choice, config=found), types) | read_options(choice, types))
        for text in (options.get("api_key", ""), *options.get("default_headers", {}).values()):
            if not (str(text).isascii() and str(text).isprintable()):
                raise wrong(
                    "The embedder's key or one of its headers has a line break or a foreign character."
                )
        if "api_base" in options:
            options["api_base"] = self._checked(options["api_base"])
        return options

    def _checked(self, url: str) -> str:
        try:
            parts = urlsplit(url)
            sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:
            sound = False
        if not sound or parts.query or parts.fragment:  # Not quoted: it may hold a password.
            raise wrong(
                "The embedder's address must look like https://host/path, with nothing after a ? or #."
            )
        if parts.username is not None and "default_headers" not in self.private:
            raise wrong("This embedder's address cannot hold a user or a password.", "Use api_key.")
        return url.rstrip("/")

    def _origin(self, options: Mapping[str, Any]) -> str | None:
        """Scheme, host and port: all of an address that is sure to hold no secret."""
        parts = urlsplit(options.get("api_base", ""))
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}".lower()
        return origin if parts.netloc and origin != self.home else None


def _only(options: Mapping[str, Any], names: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}
