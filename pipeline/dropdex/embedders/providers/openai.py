"""OpenAI, any server that speaks its API, and Azure OpenAI."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from dropdex.embedders.calls import Limits, Send
from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.problems import wrong
from dropdex.embedders.services import Access, Dimensions, Service

if TYPE_CHECKING:
    from openai import OpenAI

HOME = "https://api.openai.com"
AZURE_OPTIONS = {"deployment_id": str, "api_version": str}


def _open_openai(pin: Pin, access: Access) -> Send:
    from openai import OpenAI

    return _sender(OpenAI(base_url=access.url or f"{HOME}/v1", **_arguments(access)), pin, pin.model)


def _open_azure(pin: Pin, access: Access) -> Send:
    from openai import AzureOpenAI

    deployment = access.details["deployment_id"]
    client = AzureOpenAI(
        azure_endpoint=str(access.url),
        azure_deployment=deployment,
        api_version=access.details.get("api_version", "2024-02-01"),
        **_arguments(access),
    )
    return _sender(client, pin, deployment)


def _arguments(access: Access) -> dict[str, Any]:
    return {
        "api_key": access.key,
        "organization": access.details.get("organization_id"),
        "default_headers": access.headers,
        "timeout": access.timeout,
        "max_retries": 0,
    }


def _sender(client: "OpenAI", pin: Pin, model: str) -> Send:
    size: dict[str, Any] = {key: value for key, value in pin.options.items() if key == "dimensions"}

    def send(texts: list[str], kind: Kind) -> Any:
        items = client.embeddings.create(model=model, input=texts, **size).data
        places = [item.index for item in items]
        # Some compatible servers number nothing, or everything 0. Their order is all there is to go by.
        if any(places):
            if sorted(places) != list(range(len(items))):
                raise ValueError("the vectors of its reply are misnumbered")
            items.sort(key=lambda item: item.index)
        return [item.embedding for item in items]

    return send


def _not_azure(options: dict[str, Any]) -> dict[str, Any]:
    if options.get("api_type") == "azure" or AZURE_OPTIONS.keys() & options.keys():
        raise wrong(
            'deployment_id, api_version and api_type = "azure" are options of Azure.',
            'Set provider = "azure", or leave them out.',
        )
    return options


OPENAI = Service(
    module="openai",
    package="openai",
    limits=Limits(texts=256, text_bytes=8_000),
    open=_open_openai,
    home=HOME,
    variables={
        "api_key": ("EMBEDDINGS_OPENAI_API_KEY", "OPENAI_API_KEY"),
        "api_base": ("EMBEDDINGS_OPENAI_API_BASE", "OPENAI_API_BASE", "OPENAI_BASE_URL"),
    },
    deciding={"dimensions": Dimensions},
    details={"organization_id": str},
    private={
        "default_headers": dict[str, str],
        "api_type": Literal["openai", "open_ai", "azure"],
        **AZURE_OPTIONS,
    },
    tidy=_not_azure,
)
AZURE = replace(
    OPENAI,
    open=_open_azure,
    home=None,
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
    private={"default_headers": dict[str, str], "api_type": Literal["azure"]},
    required=("deployment_id", "api_base", "api_key"),
    tidy=dict,
)
