"""The child's side of the channel. It observes the user's code; Proviso gives the verdicts.

A request is a JSON line `[module, function, arguments]`. The function sends any number of replies,
and `null` ends them. Proviso sends the other files of this folder as they are needed.
"""

import sys

# Files in the working folder must not shadow the modules that the worker itself imports.
sys.path = [folder for folder in sys.path if folder]

import json  # noqa: E402
import os  # noqa: E402
import resource  # noqa: E402
import types  # noqa: E402

# Tells a reply from whatever was printed while the interpreter started.
MARK = b"\n\x02"


def main() -> None:
    memory = int(sys.argv.pop())
    for limit, value in (resource.RLIMIT_DATA, memory), (resource.RLIMIT_CORE, 0):
        current = resource.getrlimit(limit)[0]
        value = value if current == resource.RLIM_INFINITY else min(value, current)
        resource.setrlimit(limit, (value, value))
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    worker = os.getpid()

    def send(reply: object) -> None:
        if os.getpid() != worker:
            os._exit(0)  # The user's code forked, and this is the copy.
        text = json.dumps(reply, ensure_ascii=False)
        replies.write(MARK + text.encode("utf-8", "replace") + b"\n")
        replies.flush()

    send(sys.version_info >= (3, 9))
    for line in requests:
        module, function, arguments = json.loads(line)
        if function == "define":
            sys.modules[module] = types.ModuleType(module)
            exec(compile(arguments, f"<{module}>", "exec"), vars(sys.modules[module]))
        else:
            getattr(sys.modules[module], function)(send, **arguments)
            send(None)


main()
