"""Opens the product's pages in a browser that can reach nothing but loopback."""

import contextlib
import json
import shutil
import xml.etree.ElementTree as ElementTree

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

import harness


@contextlib.contextmanager
def started():
    options = webdriver.ChromeOptions()
    for flag in ["--headless=new", "--no-sandbox", "--disable-background-networking",
                 "--disable-dev-shm-usage", "--window-size=1280,1200",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]:
        options.add_argument(flag)
    browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    try:
        yield browser
    finally:
        browser.quit()


def text_of(browser):
    """All texts of the page, with one space between them."""
    return " ".join(browser.execute_script("""
        const walker = document.createTreeWalker(document.querySelector('main'),
                                                 NodeFilter.SHOW_TEXT);
        document.querySelector('main').normalize();
        const texts = [];
        while (walker.nextNode()) texts.push(walker.currentNode.data);
        return texts.join(' ')""").split())


def load(browser, page):
    """Returns the text of a page that has neither faults nor other files."""
    browser.get(page.as_uri())
    log = browser.get_log("browser")
    assert log == [], log
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    return text_of(browser)


def show(browser, folder, content):
    """The same for the page of a report or of a comparison's results."""
    (folder / "r.json").write_text(json.dumps(content))
    harness.lambdabed("report", folder / "r.json")
    return load(browser, folder / "r.html")


def text_of_page(page):
    with started() as browser:
        return load(browser, page)


def save(browser, name, folder):
    """Presses a chart's button, and returns the saved file's root."""
    browser.execute_cdp_cmd("Page.setDownloadBehavior",
                            {"behavior": "allow", "downloadPath": str(folder)})
    browser.find_element("css selector", f"[data-save={name}]").click()
    saved = folder / f"{name}.svg"
    harness.wait_until(lambda: saved.exists() and saved.stat().st_size, "the chart is saved")
    root = ElementTree.parse(saved).getroot()
    assert root.tag == "{http://www.w3.org/2000/svg}svg"
    return root
