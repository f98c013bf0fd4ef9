"""An example of gunicorn's own settings. `buildimpact serve` needs none of them.

Name this file in the gunicorn_config setting, or run gunicorn yourself:

    gunicorn -c config/gunicorn.conf.py -b 127.0.0.1:8000 -w 4 'buildimpact.web.wsgi:create()'
"""

# A request that waits holds a thread, so allow many. They start as they are needed, and buildimpact's own
# `threads` setting limits how many work at once. Allow the process as many open files as connections.
worker_class = "gthread"
threads = 2048
worker_connections = 4096

# A process that hangs as a whole for this long is replaced. A slow request does not count.
timeout = 300

# Keep this above the idle timeout of a load balancer in front.
keepalive = 95

# Room for a header's path in a URL.
limit_request_line = 8190

# Replace each process now and then, which returns the memory of large uploads to the system.
max_requests = 200_000
max_requests_jitter = 20_000

# Without this, gunicorn opens a socket for its own control tool in the home folder.
control_socket_disable = True

# TLS without a proxy:
# certfile = "/etc/buildimpact/cert.pem"
# keyfile = "/etc/buildimpact/key.pem"
