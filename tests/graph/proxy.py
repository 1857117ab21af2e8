"""A loopback proxy that closes idle connections, as a load balancer does."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


@contextmanager
def run_proxy(uri, idle_timeout):
    """Yield the proxy, with its `uri`, and `closed_count` for the connections that it has closed as idle."""
    target = urlsplit(uri)

    class Forwarder(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((target.hostname, target.port)) as server, suppress(OSError):
                peers = {self.request: server, server: self.request}
                for each in peers:
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                is_awaiting_reply = False  # a slow machine must not make a query look idle
                while readable := select.select(list(peers), [], [], None if is_awaiting_reply else idle_timeout)[0]:
                    if not (data := readable[0].recv(65536)):
                        return
                    peers[readable[0]].sendall(data)
                    is_awaiting_reply = readable[0] is self.request
                proxy.closed_count += 1

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forwarder) as proxy:
        proxy.daemon_threads, proxy.closed_count = True, 0
        proxy.uri = f"bolt://127.0.0.1:{proxy.server_address[1]}"
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
