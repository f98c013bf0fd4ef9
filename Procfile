web: buildimpact serve --host "${BUILDIMPACT_HOST:-::}"
worker: buildimpact worker
release: buildimpact db upgrade
