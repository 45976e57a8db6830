"""Cohere."""

from typing import Any

from dropdex.embedders.hosted import Credentials, Dimensions, HostedProvider
from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.retry import BatchLimits, Send

DEFAULT_ORIGIN = "https://api.cohere.com"


def _open(pin: Pin, auth: Credentials) -> Send:
    from cohere import ClientV2

    client = ClientV2(
        auth.key, base_url=auth.url or DEFAULT_ORIGIN, timeout=auth.timeout, httpx_client=auth.direct_client()
    )
    size = {"output_dimension": pin.options["dimensions"]} if "dimensions" in pin.options else {}

    def send(texts: list[str], kind: Kind) -> Any:
        reply = client.embed(
            model=pin.model,
            texts=texts,
            input_type=f"search_{kind}",
            embedding_types=["float"],
            truncate="END",
            request_options={"max_retries": 0},
            **size,
        )
        return reply.embeddings.float_

    return send


COHERE = HostedProvider(
    module="cohere",
    package="cohere",
    limits=BatchLimits(texts=96, text_bytes=2_000),
    open=_open,
    default_origin=DEFAULT_ORIGIN,
    variables={
        "api_key": ("EMBEDDINGS_COHERE_API_KEY", "COHERE_API_KEY", "CO_API_KEY"),
        "api_base": ("CO_API_URL",),
    },
    vector_options={"dimensions": Dimensions},
)
