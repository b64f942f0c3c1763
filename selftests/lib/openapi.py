#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Holds a daemon's answers against its OpenAPI file."""
import re

import jsonschema
import yaml

from suite import HERE


class Contract:
    """From now on it checks what the @client class's ask() gets from paths in the file."""

    def __init__(self, name, client):
        self.api, self.seen = yaml.safe_load((HERE / name).read_text()), set()
        unchecked = client.ask

        def ask(own, method, path, *arguments, **options):
            answer = unchecked(own, method, path, *arguments, **options)
            for pattern, methods in self.api["paths"].items():
                if (re.fullmatch(re.sub("{.*}", "[^/]*", pattern), path.split("?")[0])
                        and method.lower() in methods):
                    self.check(methods[method.lower()]["responses"][str(answer.status)], answer)
                    self.seen.add((method.lower(), pattern, str(answer.status)))
            return answer

        client.ask = ask

    def validator(self, schema):
        return jsonschema.Draft202012Validator({**schema, "components": self.api["components"]})

    def check(self, response, answer):
        if "$ref" in response:
            response = self.api["components"]["responses"][response["$ref"].split("/")[-1]]
        if answer.body or "content" in response:
            content = response["content"][answer.headers["Content-Type"]]
            self.validator(content.get("schema", {})).validate(answer.json)

    def unseen(self):
        return {(method, path, status) for path, methods in self.api["paths"].items()
                for method, operation in methods.items()
                for status in operation["responses"]} - self.seen
