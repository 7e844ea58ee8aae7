"""Clients that are slow, silent or stop halfway."""

import socket


def connect(instance, data=b""):
    client = socket.socket()
    # So that the kernel cannot take a whole download on behalf of a client that does not read.
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(60)
    client.connect(("127.0.0.1", instance.port))
    client.sendall(data)
    return client


def head(method, path, *headers):
    return "\r\n".join([f"{method} {path} HTTP/1.1", "Host: 127.0.0.1", *headers, "", ""]).encode()


def begin_upload(project, path, size):
    """Send the headers of an upload, and return the socket. All of the file is still to be sent."""
    url = f"{project.api().artifacts}/candidate:1/{path}"
    return connect(project.instance, head("PUT", url, f"PRIVATE-TOKEN: {project.token}", f"Content-Length: {size}"))


def begin_download(project, path):
    url = f"{project.api().artifacts}/candidate:1/{path}"
    return connect(project.instance, head("GET", url, f"PRIVATE-TOKEN: {project.token}"))


def status(client):
    return int(client.recv(12, socket.MSG_WAITALL)[9:])


def is_waiting(client):
    """Tell whether the server has neither answered nor closed."""
    client.setblocking(False)
    try:
        client.recv(1, socket.MSG_PEEK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    finally:
        client.settimeout(60)
    return False


def is_refused(instance):
    try:
        connect(instance).close()
    except ConnectionRefusedError:
        return True
    return False
