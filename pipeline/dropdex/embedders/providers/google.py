"""The Gemini API."""

from typing import Any

from dropdex.embedders.calls import Limits, Send
from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.services import Access, Dimensions, Service

HOME = "https://generativelanguage.googleapis.com"
TASKS = {"document": "RETRIEVAL_DOCUMENT", "query": "RETRIEVAL_QUERY"}
# Tasks for the query's side alone. Their documents are embedded for retrieval.
ASKING = ("QUESTION_ANSWERING", "FACT_VERIFICATION", "CODE_RETRIEVAL_QUERY")


def _open(pin: Pin, access: Access) -> Send:
    from google.genai import Client, types

    http = types.HttpOptions(base_url=access.url or HOME, timeout=round(access.timeout * 1000))
    client = Client(api_key=access.key, vertexai=False, http_options=http)

    def send(texts: list[str], kind: Kind) -> Any:
        task = pin.options.get("task_type")
        if task is None or (kind == "document" and task in ASKING):
            task = TASKS[kind]
        config = types.EmbedContentConfig(task_type=task, output_dimensionality=pin.options.get("dimensions"))
        # One content each: a model that takes several parts would embed a list of texts as one.
        contents: Any = [types.Content(parts=[types.Part(text=text)]) for text in texts]
        reply = client.models.embed_content(model=pin.model, contents=contents, config=config)
        return [embedding.values for embedding in reply.embeddings or ()]

    return send


def _tidy(options: dict[str, Any]) -> dict[str, Any]:
    if (task := options.pop("task_type", "").upper()) and task not in TASKS.values():
        options["task_type"] = task
    if "model_name" in options:
        options["model_name"] = options["model_name"].removeprefix("models/")
    return options


GOOGLE = Service(
    module="google.genai",
    package="google-genai",
    limits=Limits(texts=100, text_bytes=4_000),
    open=_open,
    home=HOME,
    variables={
        "api_key": ("EMBEDDINGS_GOOGLE_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "api_base": ("GOOGLE_GEMINI_BASE_URL",),
    },
    deciding={"dimensions": Dimensions, "task_type": str},
    tidy=_tidy,
)
