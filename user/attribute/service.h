/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/*
 * The "service" label for a cgroup's path: its container, else its systemd unit, else the path
 * itself. The caller owns a reference to the name.
 */
const char *service_of_cgroup(const char *path);

/*
 * The same for a cgroup of this machine, where a container in a pod that the kubelet reveals is
 * "NAMESPACE/POD/CONTAINER". No other service has two slashes without starting with one.
 */
const char *service_of_live_cgroup(const char *path);
