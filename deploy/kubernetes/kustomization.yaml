# SPDX-License-Identifier: GPL-2.0-only
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: skidless
resources:
  - namespace.yaml
  - daemonset.yaml
  - podmonitor.yaml
  - collect.yaml
images:
  - name: skidless
    newName: skidless # where you pushed the image that deploy/Containerfile builds
    newTag: 0.1.0
