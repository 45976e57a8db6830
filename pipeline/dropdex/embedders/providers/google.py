"""The Gemini API."""

from collections.abc import Mapping
from typing import Any

from dropdex.embedders.hosted import Credentials, Dimensions, HostedProvider
from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.retry import BatchLimits, Send

DEFAULT_ORIGIN = "https://generativelanguage.googleapis.com"
TASKS = {"document": "RETRIEVAL_DOCUMENT", "query": "RETRIEVAL_QUERY"}
# These task types apply only to queries. Documents then use RETRIEVAL_DOCUMENT.
QUERY_ONLY_TASKS = ("QUESTION_ANSWERING", "FACT_VERIFICATION", "CODE_RETRIEVAL_QUERY")
# gemini-embedding-2 ignores the task type. It expects these names in a prefix.
TASK_NAMES = {
    "QUESTION_ANSWERING": "question answering",
    "FACT_VERIFICATION": "fact checking",
    "CODE_RETRIEVAL_QUERY": "code retrieval",
    "CLASSIFICATION": "classification",
    "CLUSTERING": "clustering",
    "SEMANTIC_SIMILARITY": "sentence similarity",
}


def _open(pin: Pin, auth: Credentials) -> Send:
    from google.genai import Client, types

    http = types.HttpOptions(
        base_url=auth.url or DEFAULT_ORIGIN,
        timeout=round(auth.timeout * 1000),
        httpx_client=auth.direct_client(),
    )
    client = Client(api_key=auth.key, vertexai=False, http_options=http)

    def send(texts: list[str], kind: Kind) -> Any:
        task = pin.options.get("task_type")
        if task is None or (kind == "document" and task in QUERY_ONLY_TASKS):
            task = TASKS[kind]
        config = types.EmbedContentConfig(task_type=task, output_dimensionality=pin.options.get("dimensions"))
        # Send one Content per text. A multimodal model would embed a plain list as a single input.
        contents: Any = [types.Content(parts=[types.Part(text=text)]) for text in texts]
        reply = client.models.embed_content(model=pin.model, contents=contents, config=config)
        return [embedding.values for embedding in reply.embeddings or ()]

    return send


def _prefixes(options: Mapping[str, Any]) -> tuple[str, str] | None:
    if "gemini-embedding-2" not in options["model_name"]:  # The client recognises the model in this way.
        return None
    task = options.get("task_type", "")
    query = f"task: {TASK_NAMES.get(task, 'search result')} | query: "
    symmetric = task in TASK_NAMES and task not in QUERY_ONLY_TASKS
    return query, query if symmetric else "title: none | text: "


def _normalize(options: dict[str, Any]) -> dict[str, Any]:
    if (task := options.pop("task_type", "").upper()) and task not in TASKS.values():
        options["task_type"] = task
    if "model_name" in options:
        options["model_name"] = options["model_name"].removeprefix("models/")
    return options


GOOGLE = HostedProvider(
    module="google.genai",
    package="google-genai",
    limits=BatchLimits(texts=100, text_bytes=4_000),
    open=_open,
    default_origin=DEFAULT_ORIGIN,
    variables={
        "api_key": ("EMBEDDINGS_GOOGLE_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "api_base": ("GOOGLE_GEMINI_BASE_URL",),
    },
    vector_options={"dimensions": Dimensions, "task_type": str},
    normalize=_normalize,
    prefixes=_prefixes,
)
