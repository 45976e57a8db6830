"""Cohere."""

from typing import Any

from dropdex.embedders.calls import Limits, Send
from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.services import Access, Dimensions, Service

HOME = "https://api.cohere.com"


def _open(pin: Pin, access: Access) -> Send:
    from cohere import ClientV2

    client = ClientV2(access.key, base_url=access.url or HOME, timeout=access.timeout)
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


COHERE = Service(
    module="cohere",
    package="cohere",
    limits=Limits(texts=96, text_bytes=2_000),
    open=_open,
    home=HOME,
    variables={
        "api_key": ("EMBEDDINGS_COHERE_API_KEY", "COHERE_API_KEY", "CO_API_KEY"),
        "api_base": ("CO_API_URL",),
    },
    deciding={"dimensions": Dimensions},
)
