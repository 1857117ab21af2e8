import hashlib
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from trustgraph.errors import ServerError
from trustgraph.server import jars
from trustgraph.server.jars import MAX_ATTEMPTS, fetch_jars

JAR_CONTENT_BY_PATH = {"/org/x/a/1.0/a-1.0.jar": b"a" * 5000, "/org/x/b/2/b-2-linux.jar": b"b" * 5000}
FIRST_JAR_PATH, SECOND_JAR_PATH = JAR_CONTENT_BY_PATH


class MockRepositoryHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        body = JAR_CONTENT_BY_PATH[self.path]
        fault = self.server.faults.pop() if self.path == SECOND_JAR_PATH and self.server.faults else None
        if self.server.is_rate_limited:
            fault = "rate limit"
        self.server.request_times.append(time.monotonic())
        self.send_response({"missing": 404, "rate limit": 429}.get(fault, 200))
        if fault == "rate limit":
            self.send_header("Retry-After", self.server.retry_after)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write({None: body, "truncated": body[:100]}.get(fault, b"?" * len(body)))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), MockRepositoryHandler) as server:
        server.requested_paths, server.faults, server.pins_file = [], [], tmp_path / "pins.txt"
        server.retry_after, server.is_rate_limited, server.request_times = "1", False, []
        monkeypatch.setattr(jars, "INITIAL_RETRY_DELAY", 0)
        checksums = [hashlib.sha256(body).hexdigest() for body in JAR_CONTENT_BY_PATH.values()]
        server.pins_file.write_text("# two jars\norg.x:a:1.0 {}\norg.x:b:2:linux {}\n".format(*checksums))
        monkeypatch.setenv("TRUSTGRAPH_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("TRUSTGRAPH_MAVEN_URL", f"http://me:secret@127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_jars_are_downloaded_once(mirror):
    for _ in range(2):
        assert [path.read_bytes() for path in fetch_jars(mirror.pins_file)] == list(JAR_CONTENT_BY_PATH.values())
    assert sorted(mirror.requested_paths) == [FIRST_JAR_PATH, SECOND_JAR_PATH]


def test_truncated_download_is_retried(mirror):
    mirror.faults = ["truncated"]
    assert fetch_jars(mirror.pins_file)[1].read_bytes() == JAR_CONTENT_BY_PATH[SECOND_JAR_PATH]


@pytest.mark.parametrize(
    ("fault", "expected_message"), [("truncated", "interrupted"), ("altered", "checksum"), ("missing", "HTTP 404")]
)
def test_failed_download_is_not_cached_and_next_attempt_succeeds(mirror, tmp_path, fault, expected_message):
    mirror.faults = [fault] * MAX_ATTEMPTS
    with pytest.raises(ServerError, match=f"b-2-linux.jar.*{expected_message}"):
        fetch_jars(mirror.pins_file)
    assert not list(tmp_path.rglob("b-2*"))
    assert fetch_jars(mirror.pins_file)[1].read_bytes() == JAR_CONTENT_BY_PATH[SECOND_JAR_PATH]


def test_unreachable_repository_error_names_remedies_but_not_password(mirror, run_main, tmp_path):
    mirror.shutdown()
    mirror.server_close()
    message = run_main("server", "start", exit_code=1).stderr
    assert "TRUSTGRAPH_MAVEN_URL" in message and "NEO4J_URI" in message
    assert "secret" not in message
    assert "not running" in run_main("server", "status").stdout


def test_http_429_waits_for_retry_after(mirror):
    mirror.faults = ["rate limit"]
    assert [path.read_bytes() for path in fetch_jars(mirror.pins_file)] == list(JAR_CONTENT_BY_PATH.values())
    assert len(mirror.requested_paths) == 3
    assert max(mirror.request_times) - min(mirror.request_times) >= 1  # a lower bound, so load cannot break it


@pytest.mark.parametrize(
    ("retry_after", "max_attempt_count"), [("3600", 1), ("Fri, 01 Jan 2100 00:00:00 GMT", 1), ("soon", MAX_ATTEMPTS)]
)
def test_http_429_that_outlasts_the_retries_names_the_rate_limit(mirror, retry_after, max_attempt_count):
    mirror.retry_after, mirror.is_rate_limited = retry_after, True
    with pytest.raises(ServerError, match=r"HTTP 429.*rate limit"):
        fetch_jars(mirror.pins_file)
    assert len(mirror.requested_paths) <= max_attempt_count * len(JAR_CONTENT_BY_PATH)
