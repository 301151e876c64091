"""Headless Chromium, on the real command's page."""

import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
LAPTOP = {"width": 1366, "height": 768}


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        arguments = [*_QUIET, "--enable-unsafe-swiftshader"]
        yield (browser := playwright.chromium.launch(executable_path=CHROMIUM, args=arguments))
        browser.close()


def tab(browser, address, **options):
    """Return a page, whose `errors` collects those of its console and any request that leaves."""
    page = browser.new_context(**{"viewport": LAPTOP} | options).new_page()
    page.set_default_timeout(120_000)
    page.errors = errors = []
    page.on("console", lambda x: x.type == "error" and errors.append(x.text))
    page.on("pageerror", lambda x: errors.append(str(x)))
    page.on("dialog", lambda x: errors.append(f"dialog: {x.message}") or x.dismiss())
    page.route(
        re.compile(r"^https?://(?!127\.0\.0\.1)"),
        lambda x: errors.append(x.request.url) or x.abort(),
    )
    page.goto(address)
    return page


@contextmanager
def serving(*arguments):
    """Run `robodyn`, and give its process, with the `address` that it printed."""
    command = [sys.executable, "-m", "robot_dynamics", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            said = ""
            while not (found := re.search(r"http://127\.0\.0\.1:[0-9]+", said)):
                said += (line := process.stderr.readline())
                assert line, said
            process.address = found[0]
            yield process
        finally:
            process.kill()


def interrupt(process):
    """Press Ctrl-C, and return what it then printed."""
    process.send_signal(signal.SIGINT)
    return process.communicate(timeout=120)[0]


def status(page):
    rows = page.locator("#status").inner_text().splitlines()
    return dict(row.split("\t", 1) for row in rows if "\t" in row)


def banner(page):
    """Return the text that is shown over the scene."""
    return "".join(page.locator("#banner").all_inner_texts())


def numbers(page, label):
    return [float(x) for x in re.findall(r"-?[0-9]+\.[0-9]+", status(page)[label])]


def until(page, holds, seconds=120):
    end = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < end, status(page)
        page.wait_for_timeout(100)


def row(page, label):
    """Return the panel's row that has a label."""
    return page.locator(f"xpath=//label[.='{label}']/ancestor::div[.//input or .//button][1]")


def enter(page, label, value):
    box = row(page, label).locator("input:not([type=hidden])").last
    box.click()
    box.press("ControlOrMeta+a")
    box.press_sequentially(str(value), delay=60)  # key by key, as `fill` would hide faults
    box.press("Enter")
