"""check_results.py SCHEMA RESULTS: checks each line of RESULTS against the result's JSON Schema.

The schema is open, for later releases. Here it is closed, so that it must list every key and value.
"""

import json
import sys

import jsonschema


def close(node):
    if isinstance(node, dict):
        for child in node.values():
            close(child)
        if "required" in node:
            node["additionalProperties"] = False
        if "examples" in node:
            node["enum"] = [*node["examples"], None]


with open(sys.argv[1], encoding="utf-8") as file:
    schema = json.load(file)
close(schema)
jsonschema.Draft202012Validator.check_schema(schema)
validator = jsonschema.Draft202012Validator(schema)
count = 0
with open(sys.argv[2], "rb") as file:
    for count, line in enumerate(file, 1):
        for fault in validator.iter_errors(json.loads(line)):
            where = f"result {count} breaks the schema at {list(fault.path)}"
            sys.exit(f"[FAIL] {where}: {fault.message[:300]}")
if count == 0:
    sys.exit("[FAIL] the tests recorded no result to check against the schema")
print(f"{count} results meet the schema")
