"""Hugging Face's hosted inference, or a Text Embeddings Inference server at `api_base`."""

from typing import Any

from dropdex.config.proxies import direct_transport
from dropdex.embedders.hosted import Credentials, HostedProvider
from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.retry import BatchLimits, Send

DEFAULT_ORIGIN = "https://router.huggingface.co"


def _open(pin: Pin, auth: Credentials) -> Send:
    import httpx

    # Not InferenceClient: its interface and its requests differ between the versions of huggingface-hub.
    headers = {"Authorization": f"Bearer {auth.key}"}
    client = httpx.Client(
        headers=headers, timeout=auth.timeout, follow_redirects=True, transport=direct_transport(auth.url)
    )
    url = auth.url or f"{DEFAULT_ORIGIN}/hf-inference/models/{pin.model}/pipeline/feature-extraction"

    def send(texts: list[str], kind: Kind) -> Any:
        reply = client.post(url, json={"inputs": texts, "truncate": True})
        if not reply.is_success:  # raise_for_status() would leave out the server's reason.
            raise httpx.HTTPStatusError(reply.text, request=reply.request, response=reply)
        return reply.json()

    return send


HUGGINGFACE = HostedProvider(
    module="httpx",
    package="httpx",
    limits=BatchLimits(texts=32, text_bytes=2_000),
    open=_open,
    default_origin=DEFAULT_ORIGIN,
    variables={"api_key": ("EMBEDDINGS_HUGGINGFACE_API_KEY", "HUGGINGFACE_API_KEY", "HF_TOKEN")},
)
