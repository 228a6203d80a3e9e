"""A TCP link on loopback that can be slowed, cut or frozen, and counts what the client sends."""

import asyncio
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Link:
    """`delay` is added to each round trip. `sent` counts the client's messages: one for each round trip."""

    def __init__(self, url):
        self._target = urlsplit(url)
        self._writers = set()
        self.delay, self.sent = 0, 0
        self.refusing = self.frozen = False

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        starting = asyncio.start_server(self._connect, "127.0.0.1", 0)
        self._server = asyncio.run_coroutine_threadsafe(starting, self._loop).result()
        port = self._server.sockets[0].getsockname()[1]
        self.url = self._target.geturl().replace(f":{self._target.port}", f":{port}", 1)
        return self

    def __exit__(self, *exception):
        self.cut()
        asyncio.run_coroutine_threadsafe(self._shut(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut(self):
        """Drop every connection, and refuse new ones until `restore`."""
        self.refusing = True
        asyncio.run_coroutine_threadsafe(self._drop(), self._loop).result()

    def restore(self):
        self.refusing = self.frozen = False

    async def _drop(self):
        for writer in list(self._writers):
            writer.transport.abort()

    async def _shut(self):
        self._server.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        if others:
            await asyncio.wait(others, timeout=2)

    async def _connect(self, from_client, to_client):
        writers = {to_client}
        with suppress(OSError):
            if not self.refusing:
                from_server, to_server = await asyncio.open_connection("127.0.0.1", self._target.port)
                writers.add(to_server)
            if not self.refusing:
                self._writers |= writers
                await asyncio.gather(self._pump(from_client, to_server, True), self._pump(from_server, to_client))
        self._writers -= writers
        for writer in writers:
            writer.close()

    async def _pump(self, reader, writer, upstream=False):
        with suppress(OSError):
            while data := await reader.read(1 << 20):
                if self.frozen:
                    continue
                if upstream:
                    self.sent += 1
                    await asyncio.sleep(self.delay)
                writer.write(data)
                await writer.drain()
        writer.close()
