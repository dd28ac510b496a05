#!/usr/bin/env bash
# The registry that every node pulls from.
set -euo pipefail

cat >/registry.yaml <<YAML
version: 0.1
log: {level: warn, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: /var/lib/registry}}
http: {addr: ":5000"}
YAML
exec docker-registry serve /registry.yaml
