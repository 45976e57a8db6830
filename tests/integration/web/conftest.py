from contextlib import ExitStack
from dataclasses import dataclass

import httpx
import pytest

import dropdex
from dropdex.api.local import LocalBackend
from dropdex.config.loader import load_settings
from dropdex.config.state_dir import make_state
from dropdex.web import server
from dropdex.web.tokens import TokenStore


@dataclass
class Served:
    project: LocalBackend
    url: str
    http: httpx.Client
    tokens: TokenStore
    token: str  # The owner's, which `http` and `kb` send.

    @property
    def kb(self):
        return dropdex.connect(self.url, token=self.token)

    def without_token(self, method, path, **options):
        request = self.http.build_request(method, path, **options)
        del request.headers["authorization"]
        return self.http.send(request)

    def bearer(self, name="crew", scopes=None, write=()):
        return {"authorization": f"Bearer {self.tokens.create(name, scopes, write)[0]}"}

    def transaction(self):
        make_state(self.project.settings.current().state)
        self.project.ledger.create()
        return self.project.ledger.transaction()


@pytest.fixture
def serve(tmp_path):
    """Serves a project from this process, without a watcher."""
    with ExitStack() as stack:

        def start(root=tmp_path, listen="127.0.0.1:0"):
            (root / "knowledge").mkdir(exist_ok=True)
            project = LocalBackend.open(load_settings(root, {"DROPDEX_LISTEN": listen}))
            running = server.start(project)
            stack.callback(running.stop)
            http = httpx.Client(base_url=running.address, timeout=60, trust_env=False, verify=False)
            http.headers["authorization"] = f"Bearer {running.sign_in.token}"
            return Served(
                project,
                running.address,
                stack.enter_context(http),
                TokenStore(project.settings.current().state),
                running.sign_in.token,
            )

        yield start


@pytest.fixture
def served(serve):
    return serve()
