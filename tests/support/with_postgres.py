"""python -m tests.support.with_postgres VARIABLE COMMAND...: run with an empty database's URL in VARIABLE."""

import os
import subprocess
import sys
from contextlib import closing

from tests.support.databases import Cluster

if __name__ == "__main__":
    variable, *command = sys.argv[1:]
    with closing(Cluster()) as cluster, cluster.database() as url:
        status = subprocess.call(command, env={**os.environ, variable: url})
    sys.exit(status)
