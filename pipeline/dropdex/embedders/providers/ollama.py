"""An Ollama server."""

import re
from typing import TYPE_CHECKING, Any

from dropdex.embedders.calls import Limits, Send
from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.services import Access, Dimensions, Service

if TYPE_CHECKING:
    import httpx

HOME = "http://localhost:11434"


def _open(pin: Pin, access: Access) -> Send:
    from ollama import Client

    def withhold_key(request: "httpx.Request") -> None:
        request.headers.pop("authorization", None)

    headers = ({"Authorization": f"Bearer {access.key}"} if access.key else {}) | access.headers
    # Left to itself, the client sends OLLAMA_API_KEY to whatever host it is given.
    hooks = [] if "authorization" in map(str.lower, headers) else [withhold_key]
    client = Client(
        access.url or HOME, headers=headers, timeout=access.timeout, event_hooks={"request": hooks}
    )

    def send(texts: list[str], kind: Kind) -> Any:
        return client.embed(
            pin.model, texts, truncate=True, dimensions=pin.options.get("dimensions")
        ).embeddings

    return send


def _tidy(options: dict[str, Any]) -> dict[str, Any]:
    if url := options.get("api_base"):
        if "://" not in url:  # As OLLAMA_HOST is usually written.
            host, slash, path = re.sub("^:", "localhost:", url).partition("/")
            port = "" if re.search(r":\d+$", host) else ":11434"
            url = f"http://{host}{port}{slash}{path}"
        # CrewAI's setting names one route of the server.
        options["api_base"] = re.sub(r"/api/embed(dings)?/?$", "", url)
    if "model_name" in options:
        options["model_name"] = options["model_name"].removesuffix(":latest")
    return options


OLLAMA = Service(
    module="ollama",
    package="ollama",
    limits=Limits(texts=32, text_bytes=2_000),
    open=_open,
    home=HOME,
    variables={
        "api_key": ("OLLAMA_API_KEY",),
        "api_base": ("EMBEDDINGS_OLLAMA_URL", "OLLAMA_URL", "OLLAMA_HOST"),
    },
    deciding={"dimensions": Dimensions},
    private={"default_headers": dict[str, str]},
    required=(),
    tidy=_tidy,
)
