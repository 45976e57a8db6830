import os
import re
import shutil

import pytest

from tests.harness import require
from tests.image.compose_file import ROOT, config
from tests.image.images import Images


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    """The images that Compose would build and pull, with no .env."""
    require(os.geteuid() == 0, "root")
    for program in ("buildah", "ip", "micromamba", "mmdebstrap", "socat"):
        require(shutil.which(program), program)
    folder = tmp_path_factory.mktemp("images")
    services, images = config(folder)["services"], Images(folder)
    bases = {
        stage: base
        for base, stage in re.findall(r"^FROM (\S+) AS (\w+)", (ROOT / "Dockerfile").read_text(), re.M)
    }
    try:
        images.stand_in_for(python=bases["dropdex"], redis=services["redis"]["image"], chroma=bases["chroma"])
        builds = [service["build"] | {"context": ROOT} for service in services.values() if "build" in service]
        for build in {build["target"]: build for build in builds}.values():
            assert all(other == build for other in builds if other["target"] == build["target"])
            images.build(build["target"], build)
        yield images
    finally:
        # pytest keeps its last temporary folders, and this one holds 2 GB.
        images.buildah("rm", "--all")
        images.buildah("rmi", "--all", "--force")
