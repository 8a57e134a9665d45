"""A web server with files in memory."""

import base64
import hashlib
import re

from object_store import Server


class WebServer(Server):
    def __init__(self, certificate=None):
        self.files = {}
        self.redirects = {}
        self.sends_ranges = True
        self.login = None
        self.hook = lambda request: None
        super().__init__(certificate)

    def handle(self, client, request):
        self.hook(request)
        data = self.files.get(request.path + request.query.get("page", ""))
        expected = self.login and "Basic " + base64.b64encode(self.login.encode()).decode()
        if self.login and request.headers.get("authorization") != expected:
            client.answer(401)
        elif request.path in self.redirects:
            client.answer(302, location=self.redirects[request.path])
        elif data is None:
            client.answer(404)
        elif self.sends_ranges and "range" in request.headers:
            self.send_range(client, request, data)
        else:
            client.answer(200, data)

    def send_range(self, client, request, data):
        tag = f'"{hashlib.sha1(data[:1000]).hexdigest()}"'
        first, last = map(int, re.findall(r"\d+", request.headers["range"]))
        if request.headers.get("if-match", tag) != tag:
            client.answer(412)
        elif first >= len(data):
            client.answer(416)
        else:
            place = f"bytes {first}-{min(last, len(data) - 1)}/{len(data)}"
            client.answer(206, data[first : last + 1], etag=tag, content_range=place)
