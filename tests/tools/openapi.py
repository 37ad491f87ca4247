"""Validates an OpenAPI document, and answers against its schemas.

Reads {"document": ..., "answers": [{"name": ..., "schema": ..., "body": ...}]} on stdin, and prints a
line for each fault.
"""

import json
import sys

from jsonschema import Draft202012Validator
from openapi_spec_validator import validate


def main() -> None:
    given = json.load(sys.stdin)
    validate(given["document"])
    for answer in given["answers"]:
        schema = {**answer["schema"], "components": given["document"]["components"]}
        for error in Draft202012Validator(schema).iter_errors(answer["body"]):
            print(f"{answer['name']} at {error.json_path}: {error.message[:200]}")


if __name__ == "__main__":
    main()
