"""Headless Chromium, for the page's tests and for its picture in the manual."""

import os
import shutil
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--hide-scrollbars",
         "--disable-dev-shm-usage"]


def find(program):
    path = shutil.which(program)
    if not path:
        raise FileNotFoundError(f"{program} is not on PATH; scripts/test installs it")
    return path


def open_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = find("chromium")
    # Chromium will not start its sandbox as root.
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(service=Service(find("chromedriver")), options=options)


def load(browser, path, width=1280, dark=False):
    """Returns once the page has drawn itself."""
    screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})
    browser.get(Path(path).resolve().as_uri())
    WebDriverWait(browser, 120, poll_frequency=0.05).until(
        lambda _: browser.find_elements("css selector", "main[aria-busy=false]"))
