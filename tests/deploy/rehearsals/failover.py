"""deploy/nginx.conf in a real nginx, in front of two replicas on PostgreSQL."""

import getpass
import signal
import socket
import struct
import subprocess
import threading
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from socketserver import BaseRequestHandler, UDPServer

from tests.support.postgres import Relay, database_or_skip
from tests.support.server import ROOT, Server, reserve_port, until
from tests.support.world import CONFIG, CONFIG_PATH, replies

# As in Compose, the replicas have one port and an address each.
FAILING, SOUND = "127.0.0.2", "127.0.0.3"


class NameServer(BaseRequestHandler):
    """Stands in for Docker's: it answers any question with both replicas' addresses."""

    def handle(self):
        query, sender = self.request
        header = query[:2] + struct.pack("!5H", 0x8180, 1, 2, 0, 0)  # An answer: one question, two records.
        record = struct.pack("!3HIH", 0xC00C, 1, 1, 5, 4)  # The name asked for has this IPv4 address.
        records = b"".join(record + socket.inet_aton(host) for host in (FAILING, SOUND))
        sender.sendto(header + query[12:] + records, self.client_address)


@contextmanager
def nginx(folder, replica_port):
    """Gives its port. Only addresses differ from the deployed file."""
    with UDPServer(("127.0.0.1", 0), NameServer) as names, reserve_port() as reserved, ExitStack() as stack:
        threading.Thread(target=names.serve_forever, daemon=True).start()
        stack.callback(names.shutdown)
        port, text = reserved.getsockname()[1], (ROOT / "deploy/nginx.conf").read_text()
        for deployed, here in {
            "listen 8000": f"listen 127.0.0.1:{port}",
            "resolver 127.0.0.11": f"resolver 127.0.0.1:{names.server_address[1]}",
            "$replicas:8000": f"$replicas:{replica_port}",
        }.items():
            assert deployed in text
            text = text.replace(deployed, here)
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; user {getpass.getuser()}; pid {folder}/pid; events {{}}
            http {{
                log_format tries '$upstream_addr'; access_log {folder}/tries tries;
                client_body_temp_path {folder}/bodies;
                {text}
            }}""")
        process = stack.enter_context(
            subprocess.Popen(["nginx", "-e", "stderr", "-c", folder / "nginx.conf"])
        )
        stack.callback(process.kill)
        until(lambda: process.poll() is not None or (folder / "pid").exists(), "nginx to start")
        yield port


def status_of(port, path):
    with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        connection.request("GET", path)
        return connection.getresponse().status


def test_no_delivery_is_lost_while_a_replica_is_frozen_cut_off_or_dead(hub, tmp_path):
    repo = hub.create_repo("acme/kernels", {CONFIG_PATH: CONFIG})

    def failovers():
        return sum(FAILING in line and SOUND in line for line in (tmp_path / "tries").read_text().split("\n"))

    def comment_until_nginx_tries_the_failing_one():
        before = failovers()
        for _ in range(40):  # nginx picks the first replica at random.
            repo.open_issue("Help").say("@bot help")
            # Like GitHub, the stand-in waits ten seconds for an answer.
            assert hub.flush()[-1] == 202
            if failovers() > before:
                return
        raise AssertionError("nginx never went from one replica to the other")

    with (
        database_or_skip() as url,
        Relay(url) as relay,
        Server(hub, relay.url, address=(FAILING, 0)) as failing,
        Server(hub, url, address=(SOUND, failing.port)) as sound,
        nginx(tmp_path, failing.port) as port,
    ):
        hub.webhook_url = f"http://127.0.0.1:{port}/webhook"
        assert (status_of(port, "/healthz"), status_of(port, "/metrics")) == (200, 404)
        sound.settle()

        failing.process.send_signal(signal.SIGSTOP)
        comment_until_nginx_tries_the_failing_one()
        # It now reads the delivery that the other replica has stored as well.
        failing.process.send_signal(signal.SIGCONT)
        sound.settle()

        relay.cut()
        comment_until_nginx_tries_the_failing_one()

        failing.kill()
        comment_until_nginx_tries_the_failing_one()
        sound.settle()

    assert [len(replies(issue)) for issue in repo.issues] == [1] * len(repo.issues)
