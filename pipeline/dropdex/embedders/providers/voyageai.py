"""Voyage AI."""

from typing import Any, Literal

from dropdex.embedders.calls import Limits, Send
from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.services import Access, Dimensions, Service


def _open(pin: Pin, access: Access) -> Send:
    from voyageai.client import Client

    client = Client(access.key, max_retries=0, timeout=access.timeout, base_url=access.url)

    def send(texts: list[str], kind: Kind) -> Any:
        return client.embed(
            texts,
            model=pin.model,
            input_type=pin.options.get("input_type", kind),
            truncation=access.details.get("truncation", True),
            output_dtype=pin.options.get("output_dtype"),
            output_dimension=pin.options.get("dimensions"),
        ).embeddings

    return send


def _tidy(options: dict[str, Any]) -> dict[str, Any]:
    usual = {"input_type": "document", "output_dtype": "float"}
    return {name: value for name, value in options.items() if value != usual.get(name)}


VOYAGEAI = Service(
    module="voyageai",
    package="voyageai",
    limits=Limits(texts=128, text_bytes=4_000, batch_bytes=100_000),
    open=_open,
    home="https://api.voyageai.com",
    variables={"api_key": ("EMBEDDINGS_VOYAGEAI_API_KEY", "VOYAGEAI_API_KEY", "VOYAGE_API_KEY")},
    deciding={
        "dimensions": Dimensions,
        "input_type": Literal["document", "query"],
        "output_dtype": Literal["float", "int8"],  # The others are packed bits or offset, not directions.
    },
    details={"truncation": bool},
    tidy=_tidy,
)
