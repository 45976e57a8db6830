"""Code common to hosted providers: options, the pin, and which address an API key may be sent to."""

import base64
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import unquote, urlsplit

from msgspec import Meta

from dropdex.config.proxies import direct_transport
from dropdex.config.settings import EmbedderChoice, Settings
from dropdex.embedders.embedder import Encode
from dropdex.embedders.errors import config_error, unavailable
from dropdex.embedders.options import configured_embedders, read_options
from dropdex.embedders.pin import Pin
from dropdex.embedders.provider_errors import redacted
from dropdex.embedders.providers import require
from dropdex.embedders.retry import DOCUMENT_POLICY, BatchLimits, RetryPolicy, Send, retrying_encoder

if TYPE_CHECKING:
    import httpx

Dimensions = Annotated[int, Meta(gt=0)]
COMMON_OPTIONS = {
    "api_key": str,
    "api_base": str,
    "timeout": Annotated[float, Meta(gt=0, le=DOCUMENT_POLICY.total_seconds)],
    "max_retries": Annotated[int, Meta(ge=0)],
}


@dataclass(frozen=True)
class Credentials:
    """The address, API key and headers with which this host calls a service."""

    url: str | None = field(repr=False)  # None means the provider's default address.
    key: str | None = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    timeout: float
    details: dict[str, Any]

    def direct_client(self) -> "httpx.Client | None":
        """A client that uses no proxy, or None if the provider's own client will do."""
        import httpx

        if transport := direct_transport(self.url):
            return httpx.Client(transport=transport, timeout=self.timeout, follow_redirects=True)
        return None


@dataclass(frozen=True)
class HostedProvider:
    module: str
    package: str
    limits: BatchLimits
    open: Callable[[Pin, Credentials], Send]
    default_origin: str | None  # Scheme and host of the provider's public API.
    variables: Mapping[str, tuple[str, ...]]  # Environment variables for options that are not set.
    vector_options: Mapping[str, Any] = field(default_factory=dict)  # Options that affect the vectors.
    details: Mapping[str, Any] = field(default_factory=dict)  # Other options to store in the pin.
    secret_options: Mapping[str, Any] = field(default_factory=dict)  # Options that may contain a secret.
    required: tuple[str, ...] = ("api_key",)
    normalize: Callable[[dict[str, Any]], dict[str, Any]] = dict  # Rewrites options in canonical form.
    # The query and document prefixes that a model expects, if any.
    prefixes: Callable[[Mapping[str, Any]], tuple[str, str] | None] = lambda options: None

    def describe(self, choice: EmbedderChoice, settings: Settings) -> Pin:
        options = self._options(choice)
        if "model_name" not in options:
            raise config_error(
                f"The {choice.provider} embedder needs a model name. It has no default.",
                "Set model_name under [embedder.config].",
            )
        own = options.get("query_prefix", ""), options.get("document_prefix", "")
        defaults = None if options.keys() & {"query_prefix", "document_prefix"} else self.prefixes(options)
        query_prefix, document_prefix = defaults or own
        return Pin(
            provider=choice.provider,
            model=options["model_name"],
            query_prefix=query_prefix,
            document_prefix=document_prefix,
            default_prefixes=bool(defaults),
            dimension=options.get("dimensions"),
            endpoint=self._origin(options),
            options=_subset(options, self.vector_options),
            details=_subset(options, self.details),
        )

    def prepare(self, pin: Pin, settings: Settings) -> None:
        self._connection_options(pin, settings)

    def connect(self, pin: Pin, settings: Settings) -> Encode:
        options = self._connection_options(pin, settings)
        policy = RetryPolicy(
            options.get("timeout", DOCUMENT_POLICY.attempt_seconds),
            DOCUMENT_POLICY.total_seconds,
            options.get("max_retries", DOCUMENT_POLICY.retries),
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
        details = _subset(options, self.details)
        try:
            send = self.open(pin, Credentials(url, key, headers, policy.attempt_seconds, details))
        except Exception as error:  # The client may be outdated or broken, or reject its settings.
            reason = redacted(f"{type(error).__name__}: {error}", secrets)
        else:
            return retrying_encoder(pin, send, self.limits, policy, secrets)
        raise unavailable(
            f"The client of {pin.label} cannot start: {reason}.",
            f"Check the settings, or run `pip install --upgrade {self.package}`.",
        )

    def _connection_options(self, pin: Pin, settings: Settings) -> dict[str, Any]:
        """The pin's details, combined with the API key and address from this host's settings.

        A pin may come from the broker, so a key is never sent to an address that only the pin gives.
        """
        require(self.module, self.package, pin)
        choices = [choice for choice in configured_embedders(settings) if choice.provider == pin.provider]
        configured = sorted(map(self._options, choices), key=lambda options: self._preference(options, pin))
        matching = [options for options in configured if self._origin(options) == pin.endpoint]
        # Accept the same model at a new address. The probe vectors detect it if the model differs.
        matching += [options for options in configured if self._same_embedder(options, pin)]
        if not matching:
            environment = self._options(EmbedderChoice(pin.provider))
            if self._origin(environment) == pin.endpoint:
                matching.append(environment)
            elif pin.endpoint is None:
                matching.append({**environment, "api_base": None})
        if not matching and "api_key" in self.required:
            raise config_error(
                f"{pin.label} is at {pin.endpoint}, but this host's settings do not allow sending a key there.",
                "Set api_base under [embedder.config], or under [embedder.previous.config] during a reindex.",
            )
        local = matching[0] if matching else {"api_base": pin.endpoint}
        # From another model's settings, use the key and address but keep the pin's deployment.
        options = {**pin.details, **local} if self._same_embedder(local, pin) else {**local, **pin.details}
        for name in self.required:
            if not options.get(name):
                raise config_error(
                    f"The {pin.provider} embedder has no {name}.",
                    f"Set {' or '.join(self.variables[name][:2])}, or {name} under [embedder.config] "
                    "([embedder.previous.config] for the old embedder during a reindex).",
                )
        return options

    def _same_embedder(self, options: Mapping[str, Any], pin: Pin) -> bool:
        return options.get("model_name") == pin.model and _subset(options, self.vector_options) == pin.options

    def _preference(self, options: Mapping[str, Any], pin: Pin) -> tuple[bool, ...]:
        """A sort key: settings for the same model first, then those without a model, then the rest."""
        return (
            not self._same_embedder(options, pin),
            "model_name" in options,
            _subset(options, self.details) != pin.details,
        )

    def _options(self, choice: EmbedderChoice) -> dict[str, Any]:
        types = {**COMMON_OPTIONS, **self.vector_options, **self.details, **self.secret_options}
        found = {
            name: next(filter(None, (os.environ.get(variable) for variable in variables)), None)
            for name, variables in self.variables.items()
        }
        from_environment = read_options(replace(choice, config=found), types)
        options = self.normalize(from_environment | read_options(choice, types))
        for text in (options.get("api_key", ""), *options.get("default_headers", {}).values()):
            if not (str(text).isascii() and str(text).isprintable()):
                raise config_error("The embedder's key or a header has a line break or non-ASCII text.")
        if "api_base" in options:
            options["api_base"] = self._validated_url(options["api_base"])
        return options

    def _validated_url(self, url: str) -> str:
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:
            valid = False
        if not valid or parts.query or parts.fragment:  # Don't quote the URL: it may contain a password.
            raise config_error(
                "The embedder's address must look like https://host/path, with nothing after a ? or #."
            )
        if parts.username is not None and "default_headers" not in self.secret_options:
            raise config_error("This embedder's address cannot contain a user or password.", "Use api_key.")
        return url.rstrip("/")

    def _origin(self, options: Mapping[str, Any]) -> str | None:
        """The URL's scheme, host and port. Its other parts may contain a secret."""
        parts = urlsplit(options.get("api_base", ""))
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}".lower()
        return origin if parts.netloc and origin != self.default_origin else None


def _subset(options: Mapping[str, Any], names: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}
