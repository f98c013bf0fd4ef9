web: buildimpact serve --host "${BUILDIMPACT_HOST:-0.0.0.0}"
worker: buildimpact worker
release: buildimpact db upgrade
