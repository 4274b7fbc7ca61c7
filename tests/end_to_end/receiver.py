"""A webhook receiver: receiver.py PORT SECRET FILE. It prints its port, and adds a line to FILE for each request."""

import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

port, secret, path = sys.argv[1:]


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        try:
            line = {"id": self.headers["webhook-id"], "message": Webhook(secret).verify(body, dict(self.headers))}
        except WebhookVerificationError as error:
            line = {"refused": str(error)}
        with open(path, "a") as file:
            file.write(json.dumps(line) + "\n")
        # Slow enough for a kill to come between a delivery and its answer.
        time.sleep(0.02)
        self.send_response(401 if "refused" in line else 204)
        self.end_headers()

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", int(port)), Receiver)
print(server.server_port, flush=True)
server.serve_forever()
