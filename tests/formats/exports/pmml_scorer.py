"""Subprocess that scores with pypmml: one JSON request per line on stdin, one response on stdout."""

import json
import sys

from pypmml import Model, PMMLContext

PMMLContext.getOrCreate(gateway="jpype", java_opts=["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"])
for line in sys.stdin:
    request = json.loads(line)
    try:
        model = Model.fromString(request["pmml"])
        answer = [dict(model.predict(row)) for row in request["rows"]]
    except Exception as error:
        answer = repr(error)
    print(json.dumps(answer), flush=True)
