"""What each scenario reports, in every language and in the browser."""

PARIS = "What is the capital of France?"
EXPECTED = {
    "stream": {"has_paris": True, "pieces_join": True, "finish": "stop", "counted": True},
    "cancel_in_prefill": {"error": "Cancelled", "same_worker": True, "next": "la di "},
    "leave_a_stream": {"error": "Cancelled", "timed_out": True},
    "tools": {"city": "Paris", "roles": "uata", "has_result": True, "failure": "Error: no data"},
    "calls_without_handlers": {"cities": ["Paris", "Rome"], "finish": "tool_calls"},
    "typed": {"name": "Maria", "age": 31, "cut": "Truncated"},
    "saved_chat": {"roles": "sua", "same": True, "cached": True, "image_bytes": True},
    "embed": {"shape": [2, 384], "near": True, "best": 1, "answer": "noul"},
    "speak_and_transcribe": {"heard": PARIS, "live": PARIS, "cue": True, "words": 6},
    "talk": {"heard": PARIS, "outcome": "completed", "spoke": True, "roles": "sua"},
    "killed_worker": {"error": "WorkerLost", "signal": 9, "next": "la di "},
    "double_close": {"running": "Closed or Cancelled", "after": "Closed", "health": "closed"},
    "errors": {"field": "top_p", "tokens_above_context": True, "missing": "Model", "nan": True},
    "download": {"stages": ["download", "load"], "listed": 1, "freed": True},
}
