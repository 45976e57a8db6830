"""OpenAI, OpenAI-compatible servers, and Azure OpenAI."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from dropdex.embedders.errors import config_error
from dropdex.embedders.hosted import Credentials, Dimensions, HostedProvider
from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.retry import BatchLimits, Send

if TYPE_CHECKING:
    from openai import OpenAI

DEFAULT_ORIGIN = "https://api.openai.com"
AZURE_OPTIONS = {"deployment_id": str, "api_version": str}


def _open_openai(pin: Pin, auth: Credentials) -> Send:
    from openai import OpenAI

    return _sender(OpenAI(base_url=auth.url or f"{DEFAULT_ORIGIN}/v1", **_arguments(auth)), pin, pin.model)


def _open_azure(pin: Pin, auth: Credentials) -> Send:
    from openai import AzureOpenAI

    deployment = auth.details["deployment_id"]
    client = AzureOpenAI(
        azure_endpoint=str(auth.url),
        azure_deployment=deployment,
        api_version=auth.details.get("api_version", "2024-02-01"),
        **_arguments(auth),
    )
    return _sender(client, pin, deployment)


def _arguments(auth: Credentials) -> dict[str, Any]:
    return {
        "api_key": auth.key,
        "organization": auth.details.get("organization_id"),
        "default_headers": auth.headers,
        "timeout": auth.timeout,
        "max_retries": 0,
        "http_client": auth.direct_client(),
    }


def _sender(client: "OpenAI", pin: Pin, model: str) -> Send:
    size: dict[str, Any] = {key: value for key, value in pin.options.items() if key == "dimensions"}

    def send(texts: list[str], kind: Kind) -> Any:
        items = client.embeddings.create(model=model, input=texts, **size).data
        indices = [item.index for item in items]
        # Some compatible servers omit the index or always send 0. Keep their order in that case.
        if any(indices):
            if sorted(indices) != list(range(len(items))):
                raise ValueError("the vectors of its reply are misnumbered")
            items.sort(key=lambda item: item.index)
        return [item.embedding for item in items]

    return send


def _reject_azure_options(options: dict[str, Any]) -> dict[str, Any]:
    if options.get("api_type") == "azure" or AZURE_OPTIONS.keys() & options.keys():
        raise config_error(
            'deployment_id, api_version and api_type = "azure" are options of Azure.',
            'Set provider = "azure", or leave them out.',
        )
    return options


OPENAI = HostedProvider(
    module="openai",
    package="openai",
    limits=BatchLimits(texts=256, text_bytes=8_000),
    open=_open_openai,
    default_origin=DEFAULT_ORIGIN,
    variables={
        "api_key": ("EMBEDDINGS_OPENAI_API_KEY", "OPENAI_API_KEY"),
        "api_base": ("EMBEDDINGS_OPENAI_API_BASE", "OPENAI_API_BASE", "OPENAI_BASE_URL"),
    },
    vector_options={"dimensions": Dimensions},
    details={"organization_id": str},
    secret_options={
        "default_headers": dict[str, str],
        "api_type": Literal["openai", "open_ai", "azure"],
        **AZURE_OPTIONS,
    },
    normalize=_reject_azure_options,
)
AZURE = replace(
    OPENAI,
    open=_open_azure,
    default_origin=None,
    variables={
        "api_key": ("AZURE_OPENAI_API_KEY", "EMBEDDINGS_OPENAI_API_KEY", "OPENAI_API_KEY"),
        "api_base": ("AZURE_OPENAI_ENDPOINT", "EMBEDDINGS_OPENAI_API_BASE", "OPENAI_API_BASE"),
        "deployment_id": (
            "AZURE_OPENAI_DEPLOYMENT",
            "EMBEDDINGS_OPENAI_DEPLOYMENT_ID",
            "AZURE_DEPLOYMENT_ID",
        ),
        "api_version": ("AZURE_OPENAI_API_VERSION", "EMBEDDINGS_OPENAI_API_VERSION", "OPENAI_API_VERSION"),
    },
    details={"organization_id": str, **AZURE_OPTIONS},
    secret_options={"default_headers": dict[str, str], "api_type": Literal["azure"]},
    required=("deployment_id", "api_base", "api_key"),
    normalize=dict,
)
