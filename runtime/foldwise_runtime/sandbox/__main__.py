"""Prints, as JSON, whether generated code can be confined on this machine."""

import json
from dataclasses import asdict

from . import sandbox_status

print(json.dumps(asdict(sandbox_status())))
