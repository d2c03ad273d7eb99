"""Servers on loopback: the real docker-registry, its token service, and a relay that can add faults."""

import base64
import http.client
import json
import socket
import ssl
import subprocess
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

USER, PASSWORD, IDENTITY_TOKEN = "builder", "made-up:pass wörd", "made-up-identity-token"
BASIC = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()


def free_host():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def make_certificate(folder):
    """Self-signed, for 127.0.0.1. It serves TLS and signs tokens."""
    certificate, key = folder / "cert.pem", folder / "key.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", "/CN=test"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


@contextmanager
def docker_registry(storage, auth=None, tls=None):
    """Gives HOST:PORT. Several may share one storage folder."""
    host = free_host()
    config = {
        "version": 0.1,
        "log": {"level": "error", "accesslog": {"disabled": True}},
        "storage": {"filesystem": {"rootdirectory": str(storage)}},
        "http": {"addr": host, **({"tls": {"certificate": str(tls[0]), "key": str(tls[1])}} if tls else {})},
        **({"auth": auth} if auth else {}),
    }
    location = storage / f"{host.partition(':')[2]}.json"
    location.write_text(json.dumps(config))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["docker-registry", "serve", location], **quiet) as process:
        try:
            while not _listens(host):
                assert process.poll() is None, "docker-registry did not start"
                time.sleep(0.02)
            yield host
        finally:
            process.kill()


def _listens(host):
    with suppress(OSError), socket.create_connection(host.split(":")):
        return True
    return False


def call(host, method, path, body=None, headers=None):
    connection = http.client.HTTPConnection(host, timeout=120)
    try:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, dict(response.getheaders()), response.read()
    finally:
        connection.close()


def push_blob(host, repository, digest, body):
    upload = urlsplit(call(host, "POST", f"/v2/{repository}/blobs/uploads/")[1]["Location"])
    status, _, reply = call(host, "PUT", f"{upload.path}?{upload.query}&digest={digest}", body)
    assert status == 201, reply


def push(host, name, builder, descriptor):
    """Push REPOSITORY[:TAG] with all that the builder has of it."""
    repository, _, tag = name.partition(":")
    data = builder.blobs[descriptor["digest"]]
    document = json.loads(data)
    for child in document.get("manifests", ()):
        push(host, repository, builder, child)
    for blob in [document["config"], *document["layers"]] if "config" in document else ():
        if blob["digest"] in builder.blobs:
            push_blob(host, repository, blob["digest"], builder.blobs[blob["digest"]])
    path = f"/v2/{repository}/manifests/{tag or descriptor['digest']}"
    status, _, reply = call(host, "PUT", path, data, {"Content-Type": descriptor["mediaType"]})
    assert status == 201, reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            # Like a real server, answer a TLS greeting at once and do not wait for the end of its "line".
            if self.rfile.peek(1).startswith(b"\x16"):
                self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            else:
                super().handle()

    def do_GET(self):
        length = int(self.headers.get("Content-Length", 0))
        request = Request(self.command, self.path, self.headers, self.rfile.read(length), self.connection)
        self.server.requests.append(request)
        reply = self.server.answer(request)
        if reply is None:
            self.close_connection = True
            return
        status, headers, body = reply
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_HEAD = do_POST = do_CONNECT = do_GET


class Request:
    def __init__(self, method, path, headers, body, connection):
        self.method, self.path, self.headers = method, path, headers
        self.body, self.connection = body, connection
        self.time = time.monotonic()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serve(answer, tls=None):
    """`answer(request)` gives (status, headers, body), or None if it has dealt with the socket itself."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.requests, server.host = answer, [], f"127.0.0.1:{server.server_port}"
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def relay(host, request):
    """The real registry's answer to a request."""
    return call(host, request.method, urlsplit(request.path).path, None, dict(request.headers))


def rate_limited(answer, per_second):
    """Wrap `answer`, and refuse with a bare 429 the requests that are over the limit in any one second."""
    lock, accepted = threading.Lock(), deque()

    def limited(request):
        with lock:
            while accepted and accepted[0] <= time.monotonic() - 1:
                accepted.popleft()
            if len(accepted) >= per_second:
                return 429, {}, b""
            accepted.append(time.monotonic())
        return answer(request)

    return limited


def token_service(certificate, key):
    """Anyone may pull under public/, and the user may pull anything."""

    def encode(data):
        return base64.urlsafe_b64encode(
            data if isinstance(data, bytes) else json.dumps(data).encode()
        ).rstrip(b"=")

    def answer(request):
        fields = parse_qs(request.body.decode() or urlsplit(request.path).query)
        offered = request.headers.get("Authorization") or fields.get("refresh_token", [None])[0]
        if offered not in (None, f"Basic {BASIC}", IDENTITY_TOKEN):
            return 401, {}, f"refused: {offered}".encode()
        name = fields["scope"][0].split(":")[1]
        granted = [{"type": "repository", "name": name, "actions": ["pull"]}]
        now = int(time.time())
        claims = {"iss": "test", "aud": fields["service"][0], "nbf": now - 60, "exp": now + 600}
        claims["access"] = granted if offered or name.startswith("public/") else []
        chain = ["".join(certificate.read_text().splitlines()[1:-1])]
        signed = encode({"alg": "RS256", "typ": "JWT", "x5c": chain}) + b"." + encode(claims)
        signature = subprocess.check_output(["openssl", "dgst", "-sha256", "-sign", key], input=signed)
        field = "access_token" if request.method == "POST" else "token"
        return 200, {}, json.dumps({field: (signed + b"." + encode(signature)).decode()}).encode()

    return answer
