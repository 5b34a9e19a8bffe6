"""JSON lines over a Unix socket, apart from whatever a benchmark prints."""

import json
import socket
from collections.abc import Sequence
from typing import Any


class Channel:
    """One end of a connection. The two ends take turns, a message at a time."""

    def __init__(self, connection: socket.socket) -> None:
        connection.set_inheritable(False)
        self._connection = connection
        self.descriptors: list[int] = []
        """The open files that came with the last message."""

    def send(self, message: dict[str, Any], descriptors: Sequence[int] = ()) -> None:
        line = json.dumps(message, default=vars).encode() + b"\n"
        self._connection.settimeout(None)
        if descriptors:
            line = line[socket.send_fds(self._connection, [line], descriptors) :]
        if line:
            self._connection.sendall(line)

    def receive(self, timeout: float | None = None) -> dict[str, Any]:
        """Raise TimeoutError if no message begins in time, and EOFError if none ever will."""
        self._connection.settimeout(timeout)
        chunk, self.descriptors, _, _ = socket.recv_fds(self._connection, 1 << 16, 2)
        chunks = [chunk]
        while chunk and not chunk.endswith(b"\n"):
            chunks.append(chunk := self._connection.recv(1 << 20))
        if not chunk:
            raise EOFError
        message: dict[str, Any] = json.loads(b"".join(chunks))
        return message

    def fileno(self) -> int:
        return self._connection.fileno()

    def close(self) -> None:
        self._connection.close()
