"""Prefect's server, as ``benchgate up`` runs it: ``python -m benchgate.fleet.server``.

It retries a request that would get a 503. Prefect answers so when SQLite is locked, because another
request wrote after this one began to read. Its client retries, but its UI does not, so the UI's
Submit would often fail.
"""

import asyncio
import random
from dataclasses import dataclass

import uvicorn
from prefect.server.api.server import create_app
from prefect.settings import get_current_settings
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_TRIES = 30
_LONGEST_PAUSE_SECONDS = 0.5


@dataclass
class RetryWhenLocked:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = [await receive()]
        while request[-1].get("more_body"):
            request.append(await receive())
        for left in reversed(range(_TRIES)):
            if await self._answers(dict(scope), [*request], receive, send, may_retry=left > 0):
                return None
            await asyncio.sleep(random.uniform(0, _LONGEST_PAUSE_SECONDS))
        return None

    async def _answers(
        self, scope: Scope, request: list[Message], receive: Receive, send: Send, may_retry: bool
    ) -> bool:
        """Hand the request to Prefect. Return False, having sent nothing, to be retried."""
        refused = False

        async def replay() -> Message:
            return request.pop(0) if request else await receive()

        async def forward(message: Message) -> None:
            nonlocal refused
            refused |= may_retry and message.get("status") == 503
            if not refused:
                await send(message)

        try:
            await self.app(scope, replay, forward)
        except Exception:  # Starlette raises the error again after it has answered.
            if not refused:
                raise
        return not refused


if __name__ == "__main__":
    api = get_current_settings().server.api
    uvicorn.run(
        RetryWhenLocked(create_app(final=True)),
        host=api.host,
        port=api.port,
        timeout_keep_alive=api.keepalive_timeout,
        log_level="warning",
    )
