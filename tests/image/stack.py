"""Runs what `docker compose config` describes, in buildah's containers, as Compose would.

Each container has its own processes and network interfaces. The networks lead nowhere else, so nothing can be
downloaded. A published port is passed on from the host's loopback.
"""

import json
import subprocess
from contextlib import ExitStack, suppress
from graphlib import TopologicalSorter
from pathlib import Path

import psutil

from tests.harness import until
from tests.image.images import run

APPLIED = {
    *("build", "cap_drop", "command", "depends_on", "entrypoint", "environment", "healthcheck", "image"),
    *("networks", "ports", "security_opt", "stop_grace_period", "tmpfs", "user", "volumes"),
}
LEFT_TO_DOCKER = {"init", "logging", "restart"}


class Namespace:
    """It ends, with all its processes, when its input is closed. So it cannot outlive the tests."""

    def __init__(self, cleanup):
        unshare = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "bash", "-c", "echo; read"]
        holder = cleanup.enter_context(
            subprocess.Popen(unshare, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )
        assert holder.stdout.readline(), "namespaces cannot be made"
        self.pid = str(psutil.Process(holder.pid).children()[0].pid)
        self.enter = ["nsenter", "--target", self.pid, "--net", "--pid", "--mount"]
        self.ip("link set lo up")

    def ip(self, *commands):
        for command in commands:
            run(*self.enter, "ip", *command.split())


class Container:
    def __init__(self, images, image, service, mounts, hosts, cleanup):
        assert service.keys() <= APPLIED | LEFT_TO_DOCKER, "a key of docker-compose.yml would go untested"
        self.service = service
        name = images.buildah("from", "--pull-never", *(f"--add-host={host}" for host in hosts), image)
        cleanup.callback(images.buildah, "rm", name)
        self.root = Path(images.buildah("mount", name))
        self.defaults = json.loads(images.buildah("inspect", name))["OCIv1"]["config"]
        options = [f"--volume={volume}" for volume in mounts(self.root)]
        options += [f"--mount=type=tmpfs,target={path},tmpfs-mode=1777" for path in service.get("tmpfs", ())]
        options += [f"--env={key}={value}" for key, value in service.get("environment", {}).items()]
        options += [f"--cap-drop={capability}" for capability in service["cap_drop"]]
        options += [f"--user={service['user']}"] if "user" in service else []
        assert service["security_opt"] == ["no-new-privileges:true"]
        self.namespace = Namespace(cleanup)
        limited = [*self.namespace.enter, "setpriv", "--no-new-privs"]
        self._inside = [*limited, *images.command, "run", *options, name, "--"]

    def start(self, log):
        entrypoint = self.service.get("entrypoint") or self.defaults.get("Entrypoint") or []
        command = [*self._inside, *entrypoint, *self.service["command"]]
        with log.open("ab") as output:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)

    def execute(self, *command, input="", check=True):
        done = subprocess.run([*self._inside, *command], input=input, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def is_healthy(self):
        form, *command = self.service["healthcheck"]["test"]
        assert form == "CMD"
        return self.execute(*command, check=False).returncode == 0

    def wait_until_healthy(self):
        until(lambda: self.process.poll() is not None or self.is_healthy(), what=self.service["command"])
        assert self.process.poll() is None, f"{self.service['command']} has ended"

    def stop(self):
        """Send SIGTERM to the service's first process, and return its exit status."""
        with suppress(psutil.NoSuchProcess):
            for process in psutil.Process(self.process.pid).children(recursive=True):
                if not process.cmdline()[0].startswith("buildah"):
                    process.terminate()
                    break
        return self.process.wait(_seconds(self.service.get("stop_grace_period", "10s")))


class Stack:
    def __init__(self, images, folder):
        self._images, self._folder, self._cleanup = images, folder, ExitStack()
        self.containers = {}

    def __getitem__(self, name):
        return self.containers[name]

    def create(self, config):
        """`docker compose create`"""
        services, networks = config["services"], list(config["networks"])
        self._switch = Namespace(self._cleanup)
        for network in networks:
            self._switch.ip(f"link add name net-{network} up type bridge")
        self._switch.ip(f"address add 10.0.{networks.index('default')}.254/24 dev net-default")
        self._addresses = {
            name: {network: f"10.0.{networks.index(network)}.{number}" for network in service["networks"]}
            for number, (name, service) in enumerate(services.items(), 1)
        }
        needs = {name: service.get("depends_on", ()) for name, service in services.items()}
        for name in TopologicalSorter(needs).static_order():
            self.containers[name] = self._create(name, services[name])

    def start(self):
        """`docker compose up --wait`"""
        for name, container in self.containers.items():
            for other, need in container.service.get("depends_on", {}).items():
                if need["condition"] == "service_healthy":
                    self[other].wait_until_healthy()
            container.start(self._folder / f"{name}.log")
            for port in container.service.get("ports", ()):
                self._publish(port, self._addresses[name]["default"])
        for container in self.containers.values():
            container.wait_until_healthy()

    def stop(self):
        return {name: self[name].stop() for name in reversed(self.containers)}

    def remove(self):
        """`docker compose down`, which keeps the volumes."""
        self._cleanup.close()
        self.containers = {}

    def logs(self):
        """The end of each. Chroma logs every request."""
        return "".join(f"{log.stem}:\n{log.read_text()[-4000:]}\n" for log in self._folder.glob("*.log"))

    def _create(self, name, service):
        own = self._addresses[name]
        hosts = [
            f"{other}:{address}"
            for other, addresses in self._addresses.items()
            for network, address in addresses.items()
            if network in own
        ]
        image = service.get("image") or service["build"]["target"]

        def mounts(root):
            volumes = sorted(service.get("volumes", ()), key=lambda volume: volume["target"])
            return [self._mount(volume, root) for volume in volumes]

        container = Container(self._images, image, service, mounts, hosts, self._cleanup)
        for number, (network, address) in enumerate(own.items()):
            cable, pid = f"{name}{number}", container.namespace.pid
            # From the host, because the switch does not see the container's process id.
            outside = ["nsenter", "--target", self._switch.pid, "--net", "ip"]
            run(
                *outside,
                *f"link add name {cable} up master net-{network} type veth peer name eth{number} netns {pid}".split(),
            )
            container.namespace.ip(f"address add {address}/24 dev eth{number}", f"link set eth{number} up")
        return container

    def _mount(self, volume, root):
        source = volume["source"]
        if volume["type"] == "volume":
            source, in_image = self._folder / source, root / volume["target"].lstrip("/")
            source.mkdir(exist_ok=True)
            # Docker gives an empty volume the files, the owner and the mode that the image has at its place.
            if in_image.exists() and not any(source.iterdir()):
                run("cp", "-a", f"{in_image}/.", source)
        return f"{source}:{volume['target']}:{'ro' if volume.get('read_only') else 'rw'}"

    def _publish(self, port, address):
        # The colons are escaped from the outer socat.
        onward = rf"nsenter --target {self._switch.pid} --net socat - TCP\:{address}\:{port['target']}"
        listen = f"TCP-LISTEN:{port['published']},bind={port['host_ip']},reuseaddr,fork"
        proxy = self._cleanup.enter_context(subprocess.Popen(["socat", listen, f"EXEC:{onward}"]))
        self._cleanup.callback(proxy.terminate)


def _seconds(duration):
    """Compose writes 60 seconds as 1m0s."""
    minutes, _, seconds = duration.removesuffix("s").rpartition("m")
    return 60 * int(minutes or 0) + int(seconds)
