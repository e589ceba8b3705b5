"""moto's S3 on 127.0.0.1, at the port given as the argument."""

import logging
import sys
import threading

from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.serving import make_server

if __name__ == "__main__":
    logging.disable()
    app, lock = create_backend_app("s3"), threading.Lock()
    app.debug = False

    def one_at_a_time(environ, start_response):
        """moto checks a condition and then writes, which S3 does in one step."""
        with lock:
            return app(environ, start_response)

    make_server("127.0.0.1", int(sys.argv[1]), one_at_a_time, threaded=True).serve_forever()
