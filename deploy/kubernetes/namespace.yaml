# SPDX-License-Identifier: GPL-2.0-only
apiVersion: v1
kind: Namespace
metadata:
  name: skidless
  labels:
    # No stricter standard allows hostPID, or the capabilities.
    pod-security.kubernetes.io/enforce: privileged
