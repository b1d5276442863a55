"""Draws IDs from raftid over HTTP. Run it with: python3 ids.py"""

import json
import os
import urllib.error
import urllib.request

SERVERS = os.environ.get("RAFTID_SERVER", "http://127.0.0.1:7701,http://127.0.0.1:7702,http://127.0.0.1:7703")
TOKEN = os.environ.get("RAFTID_TOKEN")


def draw(path):
    """Asks each node in turn. Repeating a draw is safe: at worst it skips IDs."""
    headers = {"Authorization": f"Bearer {TOKEN}"} if TOKEN else {}
    for server in SERVERS.split(","):
        request = urllib.request.Request(server + path, method="POST", headers=headers)
        try:
            with urllib.request.urlopen(request, timeout=6) as reply:
                return [int(text) for text in json.load(reply)["ids"]]
        except urllib.error.HTTPError as refusal:
            failure = RuntimeError(refusal.read().decode())
            if refusal.code != 503:
                break
        except OSError as unreachable:
            failure = unreachable
    raise failure


# start creates the sequence at first use, and is ignored after that.
print("order", *draw("/v1/sequences/order_no/next?start=100001"))
print("snowflakes", *draw("/v1/snowflakes/default/next?count=3"))
