"""A PostgreSQL server, an S3 server and nginx on loopback, installed if need be."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

PASSWORD = "s3cret-hunter2"
# moto has an environment of its own, since it and s3fs each pin botocore.
_MOTO = ["moto[s3]==5.2.7", "flask", "flask-cors"]


@contextmanager
def postgresql():
    """The URL of an empty database."""
    # PostgreSQL refuses to run as root, and no other user can enter pytest's own folders.
    user = "nobody" if os.geteuid() == 0 else None
    with TemporaryDirectory() as name:
        folder, port = Path(name), _free_port()
        programs = _postgresql_programs(folder)
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        setup = ["-D", "db", "-U", "woe", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8"]
        initdb = [programs / "initdb", *setup, "--no-locale", "--no-sync"]
        subprocess.run(initdb, cwd=folder, user=user, check=True)
        serve = [programs / "postgres", "-D", "db", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", port]
        with _running(serve, lambda: subprocess.call(ready) == 0, cwd=folder, user=user):
            yield f"postgresql://woe:{PASSWORD}@127.0.0.1:{port}/postgres"


@contextmanager
def s3(folder):
    """The environment variables that lead a client to an empty S3 server, and nowhere else."""
    uv, python, port = [sys.executable, "-m", "uv", "-q"], folder / "bin/python", _free_port()
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, *_MOTO], check=True)
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": PASSWORD,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    serve = [python, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    with _running(serve, lambda: _listens(port), env=os.environ | variables):
        yield variables


@contextmanager
def nginx(folder, port, locations):
    """A proxy on `port`, with the given `location` blocks and otherwise nginx's defaults."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    program = program or _from_conda_forge("nginx", folder / "programs") / "nginx"
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"{'user root;' if os.geteuid() == 0 else ''} "
        f"daemon off; master_process off; pid {folder}/pid; events {{}} "
        f"http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{port}; {locations} }} }}"
    )
    with _running([program, "-e", "stderr", "-c", folder / "nginx.conf"], lambda: _listens(port)):
        yield


def _postgresql_programs(folder):
    debian = Path("/usr/lib/postgresql")
    if not any(debian.glob("*/bin/initdb")):
        if found := shutil.which("initdb"):
            return Path(found).resolve().parent
        if shutil.which("micromamba"):
            return _from_conda_forge("postgresql", folder / "programs")
        assert os.geteuid() == 0, "Put PostgreSQL's initdb, or micromamba, on PATH."
        quietly = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        for step in (["update"], ["install", "-y", "--no-install-recommends", "postgresql"]):
            subprocess.run(["apt-get", "-qq", *step], env=quietly, check=True)
    return max(debian.glob("*/bin/initdb")).parent


def _from_conda_forge(package, prefix):
    create = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", package]
    subprocess.run(create, check=True)
    return prefix / "bin"


@contextmanager
def _running(command, ready, **options):
    with subprocess.Popen(command, **options) as server:
        try:
            deadline = time.monotonic() + 120
            while not ready():
                assert server.poll() is None and time.monotonic() < deadline, f"No {command[0]}."
                time.sleep(0.1)
            yield
        finally:
            server.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                server.wait(10)
            server.kill()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return str(probe.getsockname()[1])


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(port))) == 0
