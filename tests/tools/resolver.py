"""Run a program whose only name server is a loopback port: resolver.py PORT PROGRAM [ARGUMENT...]

Prometheus asks only the servers in /etc/resolv.conf, and only on port 53. So the program gets mount and network
namespaces of its own, which need no root. A socket stays in the namespace where it was made, so one that is opened
beforehand carries the datagrams out.
"""

import fcntl
import socket
import struct
import subprocess
import sys
import tempfile
import threading

SET_INTERFACE_FLAGS = 0x8914
UP = 1


def relay(listener: socket.socket, server: socket.socket) -> None:
    """Pass each question to the server, and its answer back."""
    while True:
        question, client = listener.recvfrom(65535)
        server.send(question)
        listener.sendto(server.recv(65535), client)


def inside(server: socket.socket, program: list[str]) -> int:
    """Set the new namespaces up, and run the program in them."""
    listener = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    fcntl.ioctl(listener, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    listener.bind(("127.0.0.1", 53))
    threading.Thread(target=relay, args=(listener, server), daemon=True).start()
    with tempfile.NamedTemporaryFile("w") as settings:
        print("nameserver 127.0.0.1", file=settings, flush=True)
        subprocess.run(["mount", "--bind", settings.name, "/etc/resolv.conf"], check=True)
        return subprocess.call(program)


def outside(port: int, program: list[str]) -> int:
    """Connect to the server, and start again in new namespaces."""
    server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    server.connect(("127.0.0.1", port))
    again = [sys.executable, __file__, "--inside", str(server.fileno()), *program]
    return subprocess.call(["unshare", "--map-root-user", "--mount", "--net", *again], pass_fds=[server.fileno()])


if __name__ == "__main__":
    if sys.argv[1] == "--inside":
        sys.exit(inside(socket.socket(fileno=int(sys.argv[2])), sys.argv[3:]))
    sys.exit(outside(int(sys.argv[1]), sys.argv[2:]))
