"""MinIO on loopback, a small client for it, and a proxy that watches, delays and spoils requests."""

import contextlib
import datetime
import hashlib
import hmac
import http.client
import http.server
import os
import shutil
import socket
import ssl
import struct
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit
from xml.etree import ElementTree

KEY_ID, SECRET = "tester", "planted-secret-4b1f"
REGION = "us-east-1"
PIECE_SIZE = 1 << 18
NAMESPACE = "{http://s3.amazonaws.com/doc/2006-03-01/}"


def find_minio() -> str | None:
    return shutil.which("minio")


def isolating_variables() -> dict[str, str]:
    """Keeps a job from this machine's own settings, proxies and metadata service."""
    inherited = (
        name for name in os.environ if name.startswith(("AWS_", "HADOOP_", "CURL_CA", "SSL_CERT"))
    )
    return dict.fromkeys(inherited, "") | {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
        "AWS_CONFIG_FILE": "/nonexistent",
        "AWS_SHARED_CREDENTIALS_FILE": "/nonexistent",
        "no_proxy": "*",
    }


def variables_for(endpoint: str) -> dict[str, str]:
    keys = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
    return isolating_variables() | keys | {"AWS_ENDPOINT_URL": endpoint}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Minio:
    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.objects = folder / "objects"
        self.objects.mkdir()
        settings = {"MINIO_ROOT_USER": KEY_ID, "MINIO_ROOT_PASSWORD": SECRET, "HOME": str(folder)}
        settings |= dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off")
        command = [find_minio() or "minio", "server", "--quiet"]
        command += ["--address", f"127.0.0.1:{self.port}", str(self.objects)]
        with (folder / "minio.log").open("wb") as log:
            self.process = subprocess.Popen(command, env=settings, stdout=log, stderr=log)
        while not self.is_ready():
            if self.process.poll() is not None:
                raise OSError(f"minio has ended: {(folder / 'minio.log').read_text()}")
            time.sleep(0.05)

    def is_ready(self) -> bool:
        with contextlib.suppress(OSError):
            self.call("GET", "")
            return True
        return False

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def sign(self, method: str, path: str, query: str, service: str, digest: str) -> dict[str, str]:
        now = datetime.datetime.now(datetime.timezone.utc).strftime("%Y%m%dT%H%M%SZ")
        headers = {"host": f"127.0.0.1:{self.port}", "x-amz-content-sha256": digest}
        headers["x-amz-date"] = now
        lines = [f"{name}:{value}" for name, value in headers.items()]
        names = ";".join(headers)
        request = "\n".join([method, path, query, *lines, "", names, digest])
        scope = f"{now[:8]}/{REGION}/{service}/aws4_request"
        text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
        key = f"AWS4{SECRET}".encode()
        for step in (*scope.split("/"), text):
            key = hmac.digest(key, step.encode(), "sha256")
        proof = f"Credential={KEY_ID}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
        return headers | {"authorization": f"AWS4-HMAC-SHA256 {proof}"}

    def call(
        self, method: str, name: str, query: dict[str, str] | None = None, body: bytes | Path = b""
    ) -> bytes:
        """`name` is BUCKET or BUCKET/KEY."""
        path = "/" + quote(name)
        pairs = sorted((query or {}).items())
        text = "&".join(f"{key}={quote(value, safe='')}" for key, value in pairs)
        headers = self.sign(method, path, text, "s3", "UNSIGNED-PAYLOAD")
        if isinstance(body, bytes):
            return self.send(method, f"{path}?{text}", body, headers)
        with body.open("rb") as file:
            headers["content-length"] = str(body.stat().st_size)
            return self.send(method, f"{path}?{text}", file, headers)

    def send(self, method: str, target: str, body: Any, headers: dict[str, str]) -> bytes:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, blocksize=PIECE_SIZE)
        with contextlib.closing(connection):
            connection.request(method, target, body, headers)
            answer = connection.getresponse()
            if answer.status >= 300:
                failure = FileNotFoundError if answer.status == 404 else OSError
                raise failure(f"{method} {target}: {answer.status} {answer.read()!r}")
            return answer.read()

    def temporary_keys(self) -> dict[str, str]:
        """AccessKeyId, SecretAccessKey, SessionToken and Expiration, from MinIO's own STS."""
        form = b"Action=AssumeRole&Version=2011-06-15&DurationSeconds=3600"
        headers = self.sign("POST", "/", "", "sts", hashlib.sha256(form).hexdigest())
        headers["content-type"] = "application/x-www-form-urlencoded"
        keys = ElementTree.fromstring(self.send("POST", "/", form, headers)).find(
            ".//{*}Credentials"
        )
        assert keys is not None
        return {field.tag.partition("}")[2]: field.text or "" for field in keys}

    def keys(self, bucket: str, prefix: str = "") -> list[str]:
        keys: list[str] = []
        while True:
            query = {"list-type": "2", "prefix": prefix} | (
                {"start-after": keys[-1]} if keys else {}
            )
            page = ElementTree.fromstring(self.call("GET", bucket, query))
            keys += [key.text or "" for key in page.iter(f"{NAMESPACE}Key")]
            if page.findtext(f"{NAMESPACE}IsTruncated") != "true":
                return keys

    def open_uploads(self, bucket: str) -> list[tuple[str, str]]:
        """Each one's key and id."""

        def listed(prefix: str) -> list[tuple[str, str]]:
            page = ElementTree.fromstring(
                self.call("GET", bucket, {"uploads": "", "prefix": prefix})
            )
            return [
                (upload.findtext("{*}Key", ""), upload.findtext("{*}UploadId", ""))
                for upload in page.iter(f"{NAMESPACE}Upload")
            ]

        # Without a prefix MinIO lists the uploads of all buckets, and with one only that key's.
        return [upload for key in sorted({key for key, _ in listed("")}) for upload in listed(key)]


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes
    # Of the body that the client got.
    answer_size: int = 0


class Handler(http.server.BaseHTTPRequestHandler):
    """Gives every request, with its body, to the server's handle()."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"
    upstream: http.client.HTTPConnection | None = None

    def read_body(self) -> bytes:
        if self.headers.get("transfer-encoding") != "chunked":
            size = int(self.headers.get("content-length", 0))
            if len(body := self.rfile.read(size)) < size:
                raise ConnectionError
            return body
        pieces = []
        while size := int(self.rfile.readline(), 16):
            pieces.append(self.rfile.read(size + 2)[:size])
        self.rfile.readline()
        return b"".join(pieces)

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, unquote(url.path), query, headers, self.read_body())
        self.server.requests.append(request)
        try:
            self.server.handle(self, request)
        finally:
            request.body = request.body[:PIECE_SIZE]

    do_HEAD = do_PUT = do_POST = do_DELETE = do_GET

    def answer(self, status: int, body: bytes = b"", **headers: str) -> None:
        self.send_response(status)
        for name, value in (headers | {"content_length": str(len(body))}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def hang_up(self) -> None:
        """With a reset, as a failing network would."""
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True

    def finish(self) -> None:
        if self.upstream is not None:
            self.upstream.close()
        super().finish()

    def log_message(self, *arguments: Any) -> None:
        pass


class Server(http.server.ThreadingHTTPServer):
    """Serves on loopback, in threads of this process, until it is stopped."""

    request_queue_size = 256

    def __init__(self, certificate: Path | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests: list[Request] = []
        self.port = self.server_address[1]
        self.endpoint = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle(self, client: Handler, request: Request) -> None:
        raise NotImplementedError

    def handle_error(self, *arguments: Any) -> None:
        """Clients are killed, and give up on slow answers."""

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


def s3_error(code: str, more: str = "") -> bytes:
    return f"<Error><Code>{code}</Code><Message>It says {code}.</Message>{more}</Error>".encode()


class Proxy(Server):
    """Passes requests on, unless the `rule` names one of FAULTS or has answered them itself."""

    FAULTS = (
        "reset",
        "stall",
        "busy",
        "broken",
        "too many",
        "lost answer",
        "cut short",
        "late error",
    )
    ANSWERED = "answered"

    def __init__(self, port: int, certificate: Path | None = None) -> None:
        self.upstream_port = port
        self.rule: Callable[[Handler, Request], str | None] = lambda client, request: None
        super().__init__(certificate)

    def handle(self, client: Handler, request: Request) -> None:
        fault = self.rule(client, request)
        if fault == "stall":
            client.rfile.read(1)
        if fault in ("reset", "stall"):
            client.hang_up()
        elif fault == "late error" and request.method == "POST":
            client.answer(200, b"  \n" + s3_error("InternalError"))
        elif fault in ("broken", "late error"):
            client.answer(500, s3_error("InternalError"))
        elif fault == "busy":
            client.answer(503, s3_error("SlowDown"))
        elif fault == "too many":
            client.answer(429)
        elif fault != self.ANSWERED:
            self.relay(client, request, fault)

    def relay(self, client: Handler, request: Request, fault: str | None) -> None:
        if client.upstream is None:
            client.upstream = http.client.HTTPConnection("127.0.0.1", self.upstream_port)
        client.upstream.request(request.method, client.path, request.body or None, request.headers)
        answer = client.upstream.getresponse()
        whole = answer.read() if answer.length is None or fault else None
        if fault == "lost answer" or (fault and not whole):
            client.hang_up()
            return
        client.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in ("transfer-encoding", "connection"):
                client.send_header(name, value)
        if whole is not None and answer.getheader("content-length") is None:
            client.send_header("content-length", str(len(whole)))
        client.end_headers()
        if whole is not None:
            request.answer_size = client.wfile.write(whole[: len(whole) // 2] if fault else whole)
            client.close_connection |= fault is not None
        while piece := answer.read(PIECE_SIZE):
            request.answer_size += client.wfile.write(piece)
