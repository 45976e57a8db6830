"""A Redis that dropdex shares with other programs, or may not use."""

import json
import re
from pathlib import Path

import pytest
from redis import Redis

from tests.harness import free_port, redis_server, until

pytestmark = pytest.mark.slow
OPERATIONS = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()


@pytest.fixture
def admin(redis):
    with Redis(host="127.0.0.1", port=redis.port) as client:
        yield client


def documented_user(admin, redis, *changes):
    rule = re.search(r"^ACL SETUSER .*", OPERATIONS, re.M)[0].replace("PASSWORD", "sesame")
    admin.execute_command(*rule.split(), *changes)
    return f"redis://dropdex:sesame@127.0.0.1:{redis.port}/1"


def test_the_documented_acl_is_enough(rig, redis, admin):
    rig.site.env["DROPDEX_BROKER_URL"] = documented_user(admin, redis)
    rig.start(files=2)
    rig.site.run("doctor", code=0)
    rig.site.stop()
    # redis-py offers its name and version to a newer Redis, and ignores a refusal.
    assert {entry["object"] for entry in admin.acl_log()} <= {"client|setinfo"}


def test_another_celery_apps_long_task_is_left_alone(rig, redis, admin):
    message = {"body": "", "headers": {}, "properties": {"delivery_tag": "tag", "delivery_info": {}}}
    admin.hset("unacked", "tag", json.dumps([message, "", "celery"]))
    admin.zadd("unacked_index", {"tag": 1})  # Taken by that app's worker long ago.
    rig.site.env["DROPDEX_BROKER_URL"] = redis.url
    rig.start(files=1)
    rig.site.stop()
    others = [key for key in admin.scan_iter() if not key.startswith(b"dropdex.")]
    assert sorted(others) == [b"unacked", b"unacked_index"]


def test_a_worker_with_too_narrow_an_acl_waits_and_names_the_remedy(rig, redis, admin):
    rig.site.env["DROPDEX_BROKER_URL"] = documented_user(admin, redis, "-brpop")
    rig.site.start("up")
    assert "dropdex.*" in until(lambda: rig.site.alert("broker_unreachable")).remedy
    until(lambda: "Allow this Redis user" in rig.site.log)
    assert not rig.site.processes("child") and "sesame" not in rig.site.log


def test_an_outage_leaves_a_few_log_lines_without_the_password(rig, redis, admin):
    rig.site.env["DROPDEX_BROKER_URL"] = documented_user(admin, redis)
    rig.start(files=1)
    redis.stop()
    rig.notified("broker_unreachable")
    assert "connection to the broker failed" in rig.site.log
    assert rig.site.log.count("Celery:") <= 5 and "sesame" not in rig.site.log


@pytest.mark.parametrize("database", [0, 1])
def test_cluster_mode_is_refused_by_name(rig, tmp_path, database):
    options = ["--cluster-enabled", "yes", "--cluster-port", str(free_port()), "--dir", str(tmp_path)]
    server = redis_server(*options)
    try:
        rig.create()
        url = f"redis://127.0.0.1:{server.port}/{database}"
        problem = rig.site.sync(code=3, DROPDEX_BROKER_URL=url)["problem"]
    finally:
        server.stop()
    assert "cluster mode" in problem["message"] and "Redis Cluster" in problem["remedy"]
