"""What every response gets on its way out: caching headers, an ETag, compression."""

import gzip
import hashlib

from flask import Response, request

_COMPRESSIBLE = ("text/", "application/json", "image/svg+xml")
_SMALLEST_TO_COMPRESS = 1024


def deliver(response: Response) -> Response:
    headers = response.headers
    headers["X-Content-Type-Options"] = "nosniff"
    # Access is checked on every request, so no cache may answer by itself.
    headers.setdefault("Cache-Control", "private, no-cache")
    if response.status_code not in (200, 201):
        return response
    response.direct_passthrough = False
    body = response.get_data()
    compress = len(body) >= _SMALLEST_TO_COMPRESS and (response.mimetype or "").startswith(_COMPRESSIBLE)
    if compress:
        headers.add("Vary", "Accept-Encoding")
    if request.method in ("GET", "HEAD"):
        # Weak, because the compressed and the plain body share it.
        etag = hashlib.blake2b(body, digest_size=16).hexdigest()
        headers["ETag"] = f'W/"{etag}"'
        if "If-None-Match" in request.headers and request.if_none_match.contains_weak(etag):
            response.status_code = 304
            return response
    if compress and "Accept-Encoding" in request.headers and request.accept_encodings["gzip"]:
        response.set_data(gzip.compress(body, compresslevel=4, mtime=0))
        headers["Content-Encoding"] = "gzip"
    return response
