"""One stack as an operator would run it: tokens, JSON logs, nginx in front, and a worker started apart."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, closing, contextmanager

import pytest
import urllib3
from tests.support.hosts import Host, jpeg
from tests.support.stack import VITRAIL, Stack, free_port, wait_for

NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate cert.pem;
        ssl_certificate_key key.pem;
        {locations}
    }}
}}
"""


class Site(Stack):
    token = "main-token-0123456789"
    search_token = "search-token-0123456789"
    header = "header-secret-0123456789"
    database_password = "database-secret-0123456789"

    def __init__(self, folder, own_host, certificate):
        self.folder, self.own_host = folder, own_host
        self._shared = {
            "VITRAIL_LOG_FORMAT": "json",
            "VITRAIL_LOG_LEVEL": "info",
            "VITRAIL_LEASE_SECONDS": "3",
        }
        self._shared["SSL_CERT_FILE"] = str(certificate)
        own_hosts = {own_host.name: {"connections": 2, "headers": {"X-Key": self.header}}}
        env = {
            "VITRAIL_TOKEN": self.token,
            "VITRAIL_SEARCH_TOKEN": self.search_token,
            "VITRAIL_OWN_HOSTS": json.dumps(own_hosts),
            "VITRAIL_HOST_CONNECTIONS": 3,
            "VITRAIL_RETRY_SECONDS": 0.1,
            "TMPDIR": folder / "data",
        }
        super().__init__(folder, workers=0, env=self._shared | env)

    def add_distant_worker(self):
        """It is told where the servers are, and nothing of what may be fetched."""
        urls = {
            "VITRAIL_DATABASE_URL": f"{self.database_url}&password={self.database_password}",
            "VITRAIL_BROKER_URL": self.broker_url,
        }
        env = os.environ | self._shared | urls | {"TMPDIR": str(self.data.path)}
        with self._log.open("a") as log:
            command = [*VITRAIL, "worker", "--workers=1"]
            worker = subprocess.Popen(command, env=env, stdout=log, stderr=log, start_new_session=True)
        self._joined.append(worker)
        return worker

    def request(self, path, token=token, method="GET", **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        with urllib3.PoolManager(retries=False) as pool:
            return pool.request(method, self.url + path, headers=headers, **options)

    def text(self, path):
        return self.request(path).data.decode()

    def metrics(self):
        lines = (line.split() for line in self.text("/metrics").splitlines() if not line.startswith("#"))
        return {name.removeprefix("vitrail_"): float(value) for name, value in lines}


@pytest.fixture(scope="package")
def certificate(tmp_path_factory):
    """Its own authority, as on an intranet."""
    folder = tmp_path_factory.mktemp("tls")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem -subj /CN=test"
    names = "subjectAltName=DNS:pictures.test,IP:127.0.0.1"
    subprocess.run([*command.split(), "-addext", names], cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem"


@contextmanager
def _small_disk(folder):
    """Where mounting is not allowed, the folder stays an ordinary one."""
    command = ["mount", "-t", "tmpfs", "-o", "size=300m,mode=700", "tmpfs", folder]
    folder.mkdir()
    mounted = os.geteuid() == 0 and subprocess.run(command, capture_output=True).returncode == 0
    try:
        yield
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture(scope="package")
def running_site(tmp_path_factory, certificate):
    folder = tmp_path_factory.mktemp("site")
    with (
        _small_disk(folder / "data"),
        closing(Host()) as own,
        closing(Site(folder, own, certificate)) as site,
    ):
        site.start().add_distant_worker()
        wait_for(lambda: site.api.get("/workers")["workers"])
        yield site


@pytest.fixture
def site(running_site):
    with running_site.lent_to_one_test():
        yield running_site


@pytest.fixture
def nginx(certificate):
    """Call it with `location` blocks to get the port of a TLS server. /files/1.jpg is an image."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not program:
        pytest.skip("nginx is not installed")
    folder = certificate.parent
    (folder / "files").mkdir(exist_ok=True)
    (folder / "files" / "1.jpg").write_bytes(jpeg(1))

    def answers(port):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with ExitStack() as servers:

        def start(locations=""):
            port = free_port()
            (folder / "nginx.conf").write_text(
                NGINX.format(port=port, locations=f"root {folder}; {locations}")
            )
            command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
            servers.callback(servers.enter_context(subprocess.Popen(command)).terminate)
            wait_for(lambda: answers(port), 10)
            return port

        yield start
