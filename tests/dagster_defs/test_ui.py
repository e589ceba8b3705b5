"""The demo in Dagster's own UI, started as `make ui` starts it. Screenshots are left in the test's folder."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import dagster_defs
from tests.projects import LANDING

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
PATIENCE_SECONDS = 120

pytestmark = [pytest.mark.browser, pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the PATH")]


@pytest.fixture
def demo(tmp_path):
    subprocess.run([LANDING, "demo", tmp_path / "demo"], check=True)
    return tmp_path / "demo"


@pytest.fixture
def url(demo):
    home = demo / "dagster"
    home.mkdir()
    shutil.copy(Path(dagster_defs.__file__).with_name("dagster.yaml"), home)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("dagster"), "dev", "-m", "dagster_defs", "-h", "127.0.0.1", f"-p{port}"]
    environment = os.environ | {"DAGSTER_HOME": str(home)}
    with subprocess.Popen(command, cwd=demo, env=environment, process_group=0) as server:
        try:
            wait_until_listening(server, port)
            yield f"http://127.0.0.1:{port}"
        finally:
            os.killpg(server.pid, signal.SIGKILL)  # Started in the background, Dagster ignores SIGTERM.


def wait_until_listening(server, port):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.2)
    pytest.fail("dagster dev did not start")


@pytest.fixture
def playwright():
    api = pytest.importorskip("playwright.sync_api")
    api.expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    return api


@pytest.fixture
def page(playwright, url):
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE.split())
        page = browser.new_page(base_url=url, viewport={"width": 1700, "height": 950})
        page.route(lambda address: urlsplit(address).hostname != "127.0.0.1", lambda route: route.abort())
        yield page
        browser.close()


def plant_a_bad_file(demo):
    header, row, *_ = min((demo / "inbox/consents").glob("*.csv")).read_text().splitlines()
    (demo / "inbox/consents/**late**<b>.csv").write_text(f"{header}\n{row},one cell too many\n")


def test_materialize_all_turns_the_demo_green_and_a_bad_file_turns_one_source_red(playwright, page, demo, tmp_path):
    expect = playwright.expect
    materialize_all = page.get_by_role("button", name="Materialize all")
    green, red = (page.get_by_text(word, exact=True) for word in ("Materialized", "Failed"))
    all_checks_pass = page.get_by_text(re.compile(r"\b(\d+) / \1 Passed"))

    page.goto("/asset-groups")
    materialize_all.click()
    expect(green).to_have_count(6)
    expect(all_checks_pass).to_have_count(3)
    page.screenshot(path=tmp_path / "green.png")

    plant_a_bad_file(demo)
    materialize_all.click()
    expect(red).to_have_count(1)
    expect(green).to_have_count(5)
    expect(all_checks_pass).to_have_count(2)
    page.screenshot(path=tmp_path / "red.png")

    page.goto("/assets/bronze/consents?view=checks&checkDetail=structure")
    expect(page.get_by_role("row").filter(has_text="consents/**late**<b>.csv").last).to_contain_text("line 2")
    page.screenshot(path=tmp_path / "check.png")
