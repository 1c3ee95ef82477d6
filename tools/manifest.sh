#!/bin/sh
# Prints deploy/muster.yaml: a namespace, and the chart with its default values and without the CRDs.
set -eu
cd "$(dirname "$0")/.."
helm=$(PYTHONPATH=tools "${PYTHON:-/usr/bin/python3}" -m sandbox.programs helm)

cat <<'END'
# Made from deploy/chart by `make manifest`. It holds no CRDs: those are in deploy/crds.
apiVersion: v1
kind: Namespace
metadata:
  name: muster-system
  labels:
    app.kubernetes.io/component: access
    pod-security.kubernetes.io/enforce: restricted
END
rendered=$("$helm" template muster deploy/chart --namespace muster-system)
printf '%s\n' "$rendered" | sed '/^# Source: /d; /^$/d'
