"""Hugging Face's hosted inference, or a Text Embeddings Inference server at `api_base`."""

from typing import Any

from dropdex.embedders.calls import Limits, Send
from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.services import Access, Service

HOME = "https://router.huggingface.co"


def _open(pin: Pin, access: Access) -> Send:
    from huggingface_hub import InferenceClient

    # Given a name instead of an address, the client would first ask the hub about the model.
    url = access.url or f"{HOME}/hf-inference/models/{pin.model}/pipeline/feature-extraction"

    def send(texts: list[str], kind: Kind) -> Any:
        # A client keeps every reply until it is closed. Connections are shared between clients.
        with InferenceClient(url, token=access.key, timeout=access.timeout) as client:
            return client.feature_extraction(texts, truncate=True)

    return send


HUGGINGFACE = Service(
    module="huggingface_hub",
    package="huggingface-hub",
    limits=Limits(texts=32, text_bytes=2_000),
    open=_open,
    home=HOME,
    variables={"api_key": ("EMBEDDINGS_HUGGINGFACE_API_KEY", "HUGGINGFACE_API_KEY", "HF_TOKEN")},
)
