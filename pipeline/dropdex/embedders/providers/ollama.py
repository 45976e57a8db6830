"""An Ollama server."""

import re
from typing import TYPE_CHECKING, Any

from dropdex.config.proxies import direct_transport
from dropdex.embedders.hosted import Credentials, Dimensions, HostedProvider
from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.retry import BatchLimits, Send

if TYPE_CHECKING:
    import httpx

DEFAULT_ORIGIN = "http://localhost:11434"


def _open(pin: Pin, auth: Credentials) -> Send:
    from ollama import Client

    def withhold_key(request: "httpx.Request") -> None:
        request.headers.pop("authorization", None)

    headers = ({"Authorization": f"Bearer {auth.key}"} if auth.key else {}) | auth.headers
    # By default the client sends OLLAMA_API_KEY to any host.
    hooks = [] if "authorization" in map(str.lower, headers) else [withhold_key]
    url = auth.url or DEFAULT_ORIGIN
    client = Client(
        url,
        transport=direct_transport(url),
        headers=headers,
        timeout=auth.timeout,
        event_hooks={"request": hooks},
    )

    def send(texts: list[str], kind: Kind) -> Any:
        dimensions = pin.options.get("dimensions")
        return client.embed(pin.model, texts, truncate=True, dimensions=dimensions).embeddings

    return send


def _normalize(options: dict[str, Any]) -> dict[str, Any]:
    if url := options.get("api_base"):
        if "://" not in url:  # As OLLAMA_HOST is usually written.
            host, slash, path = re.sub("^:", "localhost:", url).partition("/")
            port = "" if re.search(r":\d+$", host) else ":11434"
            url = f"http://{host}{port}{slash}{path}"
        # CrewAI's setting includes the route, but the client needs the base URL.
        options["api_base"] = re.sub(r"/api/embed(dings)?/?$", "", url)
    if "model_name" in options:
        options["model_name"] = options["model_name"].removesuffix(":latest")
    return options


OLLAMA = HostedProvider(
    module="ollama",
    package="ollama",
    limits=BatchLimits(texts=32, text_bytes=2_000),
    open=_open,
    default_origin=DEFAULT_ORIGIN,
    variables={
        "api_key": ("OLLAMA_API_KEY",),
        "api_base": ("EMBEDDINGS_OLLAMA_URL", "OLLAMA_URL", "OLLAMA_HOST"),
    },
    vector_options={"dimensions": Dimensions},
    secret_options={"default_headers": dict[str, str]},
    required=(),
    normalize=_normalize,
)
