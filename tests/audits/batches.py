"""Batch results in their makers' forms: right, cut short, failed, and thinking a wrong block."""

DRAFT = '{"answer": "wrong"}'


def anthropic(rows):
    def succeeded(content, reason="end_turn"):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m"}
        message |= {"content": content, "stop_reason": reason, "usage": usage}
        return {"type": "succeeded", "message": message}

    def text(row, more=""):
        return {"type": "text", "text": row["solution"] + more}

    overloaded = {"type": "overloaded_error", "message": "Overloaded"}
    results = [
        succeeded([text(rows[0]), {"type": "thinking", "thinking": DRAFT, "signature": "s"}]),
        succeeded([text(rows[1], " But wait")], "max_tokens"),
        {"type": "errored", "error": {"type": "error", "error": overloaded}},
        {"type": "expired"},
    ]
    return [{"custom_id": row["id"], "result": r} for row, r in zip(rows, results, strict=True)]


def gemini(rows):
    def response(parts, reason="STOP"):
        candidate = {"content": {"parts": parts, "role": "model"}, "finishReason": reason}
        return {"response": {"candidates": [candidate], "usageMetadata": {"totalTokenCount": 2}}}

    results = [
        response([{"text": rows[0]["solution"]}, {"text": DRAFT, "thought": True}]),
        response([{"text": rows[1]["solution"] + " But wait"}], "MAX_TOKENS"),
        {"error": {"code": 8, "message": "Overloaded"}},
        {"response": {"promptFeedback": {"blockReason": "OTHER"}}},
    ]
    return [{"key": row["id"]} | result for row, result in zip(rows, results, strict=True)]


def vertex(rows):
    lines = []
    for row, line in zip(rows, gemini(rows), strict=True):
        request = {"contents": [{"parts": [{"text": row["prompt"]}], "role": "user"}]}
        status = "Overloaded" if "error" in line else ""
        lines.append({"status": status, "request": request, "response": line.get("response", {})})
    return lines
