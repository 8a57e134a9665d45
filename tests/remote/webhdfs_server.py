"""A NameNode and a DataNode that serve a local folder through Hadoop's WebHDFS REST API.

test_hdfs.py holds them to Hadoop's own client. The NameNode moves no data: it only redirects.
"""

import json
import shutil
from urllib.parse import quote, urlencode

from object_store import Server

PREFIX = "/webhdfs/v1"
PAGE_SIZE = 3
PACKAGES = {
    "FileNotFoundException": (404, "java.io"),
    "IOException": (403, "java.io"),
    "IllegalArgumentException": (400, "java.lang"),
    "FileAlreadyExistsException": (403, "org.apache.hadoop.fs"),
    "PathIsNotEmptyDirectoryException": (403, "org.apache.hadoop.fs"),
    "AccessControlException": (403, "org.apache.hadoop.security"),
    "StandbyException": (403, "org.apache.hadoop.ipc"),
}


class RemoteError(Exception):
    """Takes the Java class's name and a message."""


def describe(path, name):
    facts = path.stat()
    return {
        "accessTime": 0,
        "blockSize": 128 << 20,
        "childrenNum": 0,
        "fileId": facts.st_ino,
        "group": "supergroup",
        "length": 0 if path.is_dir() else facts.st_size,
        "modificationTime": facts.st_mtime_ns // 1_000_000,
        "owner": "hdfs",
        "pathSuffix": name,
        "permission": "755",
        "replication": 1,
        "type": "DIRECTORY" if path.is_dir() else "FILE",
    }


def existing(path):
    if not path.exists():
        raise RemoteError("FileNotFoundException", f"File does not exist: {path.name}")
    return path


def entries(path):
    if existing(path).is_file():
        return [describe(path, "")]
    return [describe(child, child.name) for child in sorted(path.iterdir())]


class Node(Server):
    """A method named METHOD_OPERATION returns the JSON of its answer, or has answered itself."""

    def __init__(self, root, certificate=None):
        self.root = root
        super().__init__(certificate)

    def admit(self, request):
        pass

    def handle(self, client, request):
        path = self.root / request.path.removeprefix(PREFIX).strip("/")
        query = {name.lower(): value for name, value in request.query.items()}
        try:
            self.admit(request)
            operation = getattr(self, f"{request.method}_{query['op']}".lower(), None)
            if operation is None:
                raise RemoteError("IllegalArgumentException", f"Invalid value: {query['op']}")
            status, answer = 200, operation(client, request, path, query)
        except RemoteError as error:
            name, message = error.args
            status, package = PACKAGES[name]
            facts = {"exception": name, "javaClassName": f"{package}.{name}", "message": message}
            answer = {"RemoteException": facts}
        if answer is not None:
            client.answer(status, json.dumps(answer).encode(), content_type="application/json")


class DataNode(Node):
    def get_open(self, client, request, path, query):
        offset = int(query.get("offset", 0))
        if offset > 0 and offset >= existing(path).stat().st_size:
            raise RemoteError("IOException", f"Offset={offset} out of the range")
        with path.open("rb") as file:
            file.seek(offset)
            data = file.read(int(query.get("length", -1)))
        client.answer(200, data, content_type="application/octet-stream")

    def put_create(self, client, request, path, query):
        if path.is_dir() or (path.exists() and query.get("overwrite") != "true"):
            raise RemoteError("FileAlreadyExistsException", f"{path.name} already exists")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_bytes(request.body)
        client.answer(201)

    def post_append(self, client, request, path, query):
        with existing(path).open("ab") as file:
            file.write(request.body)
        client.answer(200)


class NameNode(Node):
    def __init__(self, root, data_node, certificate=None):
        self.data_node = data_node
        self.is_active = True
        self.only_user = None
        super().__init__(root, certificate)

    def admit(self, request):
        if not self.is_active:
            raise RemoteError("StandbyException", "Operation is not supported in state standby")
        if self.only_user not in (None, user := request.query.get("user.name")):
            raise RemoteError("AccessControlException", f"Permission denied: user={user}")

    def redirect(self, client, request, path, query):
        if request.method != "PUT":
            existing(path)
        place = f"{self.data_node}{quote(request.path)}?{urlencode(request.query)}"
        client.answer(307, location=place, content_type="application/octet-stream")

    get_open = put_create = post_append = redirect

    def get_getfilestatus(self, client, request, path, query):
        return {"FileStatus": describe(existing(path), "")}

    def get_gethomedirectory(self, client, request, path, query):
        return {"Path": f"/user/{query['user.name']}"}

    def get_liststatus(self, client, request, path, query):
        return {"FileStatuses": {"FileStatus": entries(path)}}

    def get_liststatus_batch(self, client, request, path, query):
        after = query.get("startafter")
        rest = [each for each in entries(path) if after is None or each["pathSuffix"] > after]
        page = {"FileStatuses": {"FileStatus": rest[:PAGE_SIZE]}}
        return {
            "DirectoryListing": {"partialListing": page, "remainingEntries": len(rest[PAGE_SIZE:])}
        }

    def put_mkdirs(self, client, request, path, query):
        path.mkdir(parents=True, exist_ok=True)
        return {"boolean": True}

    def put_rename(self, client, request, path, query):
        target = self.root / query["destination"].strip("/")
        if query.get("renameoptions") == "OVERWRITE":
            if target.is_dir() and any(target.iterdir()):
                raise RemoteError("IOException", "rename destination directory is not empty")
            existing(path).replace(existing(target.parent) / target.name)
            return client.answer(200)
        target = target / path.name if target.is_dir() else target
        if possible := path.exists() and target.parent.is_dir() and not target.exists():
            path.rename(target)
        return {"boolean": possible}

    def delete_delete(self, client, request, path, query):
        if not path.exists():
            return {"boolean": False}
        if path.is_dir() and any(path.iterdir()) and query.get("recursive") != "true":
            raise RemoteError("PathIsNotEmptyDirectoryException", f"{path.name} is non empty")
        (shutil.rmtree if path.is_dir() else type(path).unlink)(path)
        return {"boolean": True}
