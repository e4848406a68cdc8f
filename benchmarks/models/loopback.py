"""A loopback server that speaks just enough of OpenAI's and Anthropic's APIs for their CLIs to get one answer."""

import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

# From the fields that a request's schema asks for to the answer.
Answerer = Callable[[list[str]], Any]


def responses_events(request: Any, answer: Answerer) -> list[Any]:
    text = json.dumps(answer(list(request["text"]["format"]["schema"]["properties"])))
    message = {"type": "message", "role": "assistant", "id": "m", "content": [{"type": "output_text", "text": text}]}
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    return [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": message},
        {"type": "response.completed", "response": {"id": "r", "usage": usage}},
    ]


def messages_events(request: Any, answer: Answerer) -> list[Any]:
    tool = next((tool for tool in request.get("tools", []) if tool["name"] == "StructuredOutput"), None)
    block: Any = {"type": "text", "text": ""}
    delta, stop = {"type": "text_delta", "text": "Done."}, "end_turn"
    if tool and '"tool_result"' not in json.dumps(request["messages"]):
        text = json.dumps(answer(list(tool["input_schema"]["properties"])))
        block = {"type": "tool_use", "id": "toolu_1", "name": tool["name"], "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": text}, "tool_use"
    usage = {"input_tokens": 1000, "output_tokens": 100}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": request["model"], "content": []}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


class Mock(ThreadingHTTPServer):
    """It also serves as a proxy that refuses everything, so that nothing else leaves the machine."""

    def __init__(self, answer: Answerer) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Any] = []
        self.refused: list[str] = []
        self.is_logged_out = False
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Mock

    def reply(self, status: int, kind: str, body: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        endpoint = self.path.split("?")[0].rsplit("/", 1)[-1]
        events = {"responses": responses_events, "messages": messages_events}.get(endpoint)
        if self.server.is_logged_out:
            error = {"type": "error", "error": {"type": "authentication_error", "message": "Invalid API key"}}
            self.reply(401, "application/json", json.dumps(error))
        elif events:
            self.server.requests.append(json.loads(body))
            stream = events(json.loads(body), self.server.answer)
            text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in stream)
            self.reply(200, "text/event-stream", text)
        else:
            self.reply(200, "application/json", '{"input_tokens": 1000}')

    def do_GET(self) -> None:
        self.reply(404, "application/json", "{}")

    def do_CONNECT(self) -> None:
        self.server.refused.append(self.path)
        self.reply(403, "text/plain", "")

    def log_message(self, format: str, *args: Any) -> None:
        pass
