"""The web app, called in this process."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import httpx

from woe_lib.flows.web.app import create_app
from woe_lib.store.layout import Store


class Client:
    def __init__(self, store, password=None):
        self.app = create_app(Store.open(store), password)

    def request(self, method, address, **options):
        async def send():
            transport = httpx.ASGITransport(self.app)
            async with httpx.AsyncClient(
                transport=transport, base_url="http://localhost"
            ) as client:
                return await client.request(method, address, **options)

        # Playwright keeps an event loop running in the tests' own thread.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, send()).result()

    def get(self, address, **options):
        return self.request("GET", address, **options)

    def page(self, address, status=200):
        """Waits as a browser does for a page that asks to be refreshed."""
        while (response := self.get(address)).status_code == 202:
            assert response.headers["refresh"]
        assert response.status_code == status, Page(response.text).text
        return Page(response.text)


class Page(HTMLParser):
    """What a reader sees, with the tags and links that show it."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.links, self._parts = set(), set(), [], []
        self.feed(re.sub(r"<style>.*?</style>", "", html, count=1, flags=re.DOTALL))

    @property
    def text(self):
        return " ".join("".join(self._parts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)
        self.links += [value for name, value in attributes if name == "href" and tag == "a"]

    def handle_endtag(self, tag):
        if tag not in ("b", "a", "span", "code"):
            self._parts.append(" ")

    def handle_data(self, data):
        self._parts.append(data)
