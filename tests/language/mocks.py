"""Stand-ins for a language model that work from the prompt's text alone, and a server for them."""

import contextlib
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def adder(messages, slip=lambda state, token: 0):
    """Does Z3 in any mode, and continues a reply that is begun. `slip` is added to each sum."""
    *_, asked = (message["content"] for message in messages if message["role"] == "user")
    begun = messages[-1]["content"] if messages[-1]["role"] == "assistant" else ""
    if line := re.search(r"(\d),(\d)->$", messages[-1]["content"]):
        state, token = map(int, line.groups())
        return str((state + token + slip(state, token)) % 3)
    word, _, shown = asked.rpartition("Input: ")[2].partition("\n")
    word = json.loads(word)
    states = [0, *map(int, re.findall(r"\d", (begun or shown).partition("states")[2]))]
    for token in map(int, word[len(states) - 1 :]):
        states.append((states[-1] + token + slip(states[-1], token)) % 3)
    if "Do not reason" in messages[0]["content"]:
        return json.dumps({"answer": str(states[-1])})
    block = {"input": word, "states": list(map(str, states[1:])), "answer": str(states[-1])}
    return json.dumps(block).removeprefix(begun) if begun else f"Let me add.\n{json.dumps(block)}"


def completion(text, reason="stop", prompt_tokens=10, **more):
    choice = {"message": {"role": "assistant", "content": text, **more}, "finish_reason": reason}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 1}
    usage["total_tokens"] = prompt_tokens + 1
    body = {"id": "c", "object": "chat.completion", "created": 0, "model": "m"}
    return 200, body | {"choices": [choice | {"index": 0}], "usage": usage}


def rightly(body):
    return completion(adder(body["messages"]))


def error(status, message, **headers):
    return status, {"error": {"message": message}}, {"retry-after-ms": "1"} | headers


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.headers.append(self.headers)
        self.reply(200, {"data": self.server.models})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            self.server.seen.append(body)
            self.server.times.append(time.monotonic())
            self.server.headers.append(self.headers)
            number = len(self.server.seen)
        found = self.path == "/v1/chat/completions"
        self.reply(*(self.server.respond(number, body) if found else error(404, "no")))

    def reply(self, status, reply, *headers):
        data = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        with contextlib.suppress(OSError):  # the client may have stopped waiting
            self.send_response(status)
            usual = {"Content-Length": len(data), "Content-Type": "application/json"}
            for name, value in (usual | dict(*headers)).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextlib.contextmanager
def serving(respond=lambda number, body: rightly(body)):
    """A chat API on loopback. `respond` gives the status, body and headers of request `number`."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.respond, server.lock = respond, threading.Lock()
        server.seen, server.times, server.headers, server.models = [], [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
