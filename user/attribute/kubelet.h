/* SPDX-License-Identifier: GPL-2.0-only */
/* What the names of the kubelet's log files reveal of this node's pods. For one thread only. */
#pragma once

/*
 * "NAMESPACE/POD/CONTAINER" for the container with this full ID, and "NAMESPACE/POD" for the pod
 * with this UID; NULL if the node does not tell, or not yet. The text holds until the next call.
 */
const char *kubelet_name(const char *id);
