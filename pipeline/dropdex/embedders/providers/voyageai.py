"""Voyage AI."""

from typing import Any, Literal

from dropdex.config.proxies import is_direct
from dropdex.embedders.hosted import Credentials, Dimensions, HostedProvider
from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.retry import BatchLimits, Send


def _bypass_proxies() -> None:
    """The client takes no session, only this one for the whole process. So the session decides by the URL."""
    import requests
    import voyageai

    class Session(requests.Session):
        def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
            if is_direct(request.url or ""):
                options["proxies"] = {}
            return super().send(request, **options)

    voyageai.requestssession = voyageai.requestssession or Session


def _open(pin: Pin, auth: Credentials) -> Send:
    from voyageai.client import Client

    if auth.url and is_direct(auth.url):
        _bypass_proxies()
    client = Client(auth.key, max_retries=0, timeout=auth.timeout, base_url=auth.url)

    def send(texts: list[str], kind: Kind) -> Any:
        return client.embed(
            texts,
            model=pin.model,
            input_type=pin.options.get("input_type", kind),
            truncation=auth.details.get("truncation", True),
            output_dtype=pin.options.get("output_dtype"),
            output_dimension=pin.options.get("dimensions"),
        ).embeddings

    return send


def _normalize(options: dict[str, Any]) -> dict[str, Any]:
    defaults = {"input_type": "document", "output_dtype": "float"}
    return {name: value for name, value in options.items() if value != defaults.get(name)}


VOYAGEAI = HostedProvider(
    module="voyageai",
    package="voyageai",
    limits=BatchLimits(texts=128, text_bytes=4_000, batch_bytes=100_000),
    open=_open,
    default_origin="https://api.voyageai.com",
    variables={"api_key": ("EMBEDDINGS_VOYAGEAI_API_KEY", "VOYAGEAI_API_KEY", "VOYAGE_API_KEY")},
    vector_options={
        "dimensions": Dimensions,
        "input_type": Literal["document", "query"],
        # The other types are packed bits or unsigned, so cosines would be wrong.
        "output_dtype": Literal["float", "int8"],
    },
    details={"truncation": bool},
    normalize=_normalize,
)
