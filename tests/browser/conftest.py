import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="package")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("put chromium on PATH to test the pages")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@contextmanager
def open_page(chromium, **options):
    """Open a page that fails the test if it tries to reach another machine."""
    external_urls = []

    def abort_request(route):
        external_urls.append(route.request.url)
        route.abort()

    with chromium.new_context(**options) as context:
        context.route(lambda url: urlsplit(url).hostname not in (None, "localhost"), abort_request)
        yield context.new_page()
    assert external_urls == []


@pytest.fixture
def page(chromium):
    with open_page(chromium, viewport={"width": 1400, "height": 950}) as page:
        yield page


@pytest.fixture
def phone_page(chromium):
    with open_page(chromium, viewport={"width": 390, "height": 800}, is_mobile=True) as page:
        yield page
