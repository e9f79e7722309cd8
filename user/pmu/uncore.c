// SPDX-License-Identifier: GPL-2.0-only
#include "pmu/uncore.h"

#include <fnmatch.h>

/* The events of a latency share a group, so that they cover the same time. */
#define GRACE_LOCAL "rd_bytes_loc", "wr_bytes_loc", "rd_cum_outs_loc rd_req_loc cycles"
#define GRACE_BOTH  GRACE_LOCAL, "rd_bytes_rem", "wr_bytes_rem"
#define INCOMING    "in_rd_cum_outs in_rd_req cycles"

/* The first match counts. */
/* clang-format off */
static const struct uncore_kind kinds[] = {
	/* NVIDIA Tegra410 */
	{ "nvidia_ucf_pmu_*", NULL,
	  { "mem_bytes_rd", "mem_bytes_wr", "slc_bytes_rd", "slc_bytes_wr",
	    "mem_access_rd mem_access_wr cycles" } },
	{ "nvidia_pcie_pmu_*_rc_*", NULL, { "rd_bytes", "wr_bytes", "rd_cum_outs rd_req cycles" } },
	{ "nvidia_pcie_tgt_pmu_*", NULL, { "rd_bytes", "wr_bytes" } },
	{ "nvidia_cmem_latency_pmu_*", NULL, { "rd_cum_outs rd_req cycles" } },
	{ "nvidia_nvlink_c2c_pmu_*", NULL, { INCOMING } },
	{ "nvidia_nv[cd]link_pmu_*", NULL, { INCOMING } },

	/* NVIDIA Grace */
	{ "nvidia_scf_pmu_*", NULL,
	  { "cmem_rd_data", "cmem_wr_total_bytes", "cmem_rd_outstanding cmem_rd_access cycles",
	    "remote_socket_rd_data", "remote_socket_wr_total_bytes" } },
	{ "nvidia_pcie_pmu_*", "root_port", { GRACE_BOTH } },
	{ "nvidia_nvlink_c2c[01]_pmu_*", "port", { GRACE_LOCAL } },
	{ "nvidia_cnvlink_pmu_*", "rem_socket", { GRACE_BOTH } },

	/* AmpereOne */
	{ "ampere_mcu_pmu_*", NULL, { "rd_rda_sent wr_wra_sent act_sent cycle_count" } },

	/* CoreSight PMUs that the driver does not know: it names no other event. */
	{ "nvidia_uncore_pmu_*", "filter", { "cycles" } },
	{ "arm_cspmu_*", NULL, { "cycles" } },
};
/* clang-format on */

/* Events for which sysfs has no unit. */
static const struct {
	const char *pmu, *event; /* globs */
	unsigned int bytes;
} sizes[] = {
	{ "nvidia_scf_pmu_*", "cmem_rd_data", 32 },
	{ "nvidia_*", "*_bytes*", 1 },
};

static const struct {
	const char *name; /* as in an event's .unit file */
	struct worth worth;
} units[] = {
	{ "MiB", { UNIT_BYTES, MIB } },
	{ "Joules", { UNIT_JOULES, 1 } },
};

const struct uncore_kind *uncore_kind(const struct pmu *pmu)
{
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (fnmatch(kinds[i].pattern, pmu->name, 0) == 0)
			return &kinds[i];
	return NULL;
}

struct worth uncore_worth(const struct event_spec *spec)
{
	const struct pmu_event *event = spec->named;

	for (size_t i = 0; event && i < G_N_ELEMENTS(units); i++)
		if (g_strcmp0(event->unit, units[i].name) == 0)
			return (struct worth){ units[i].worth.unit,
					       units[i].worth.amount * event->scale };
	for (size_t i = 0; event && i < G_N_ELEMENTS(sizes); i++)
		if (fnmatch(sizes[i].pmu, spec->pmu->name, 0) == 0 &&
		    fnmatch(sizes[i].event, event->name, 0) == 0)
			return (struct worth){ UNIT_BYTES, sizes[i].bytes };
	return (struct worth){ UNIT_NONE };
}
