// SPDX-License-Identifier: GPL-2.0-only
/* The data source, weight and addresses that the IBS driver derives from a load or a store. */
#include "ibs.h"

#define OLD(level) (PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, level))
#define NEW(level) PERF_MEM_S(LVLNUM, level)
#define FAR(hops)  (PERF_MEM_S(REMOTE, REMOTE) | PERF_MEM_S(HOPS, hops))

struct source {
	u64 here;
	u64 other_node; /* 0 if the node makes no difference */
	bool snoops;
};

static const struct source zen3_sources[32] = {
	[2] = { OLD(L3) | OLD(REM_CCE1) | NEW(ANY_CACHE) | PERF_MEM_S(HOPS, 0) },
	[3] = { OLD(LOC_RAM) | NEW(RAM), OLD(REM_RAM1) | NEW(RAM) | FAR(1) },
	[4] = { OLD(REM_CCE2) | NEW(ANY_CACHE) | FAR(1) },
	[7] = { OLD(IO) | NEW(IO) },
};

static const struct source zen4_sources[32] = {
	[1] = { OLD(L3) | NEW(L3), .snoops = true },
	[2] = { OLD(REM_CCE1) | NEW(ANY_CACHE) | FAR(0), .snoops = true },
	[3] = { OLD(LOC_RAM) | NEW(RAM), OLD(REM_RAM1) | NEW(RAM) | FAR(1) },
	[5] = { OLD(REM_CCE2) | NEW(ANY_CACHE) | FAR(1), .snoops = true },
	[6] = { NEW(PMEM), NEW(PMEM) | FAR(1) },
	[7] = { OLD(IO) | NEW(IO) },
	[8] = { NEW(CXL), NEW(CXL) | FAR(1) },
};

/* perf_ibs_get_mem_lvl and perf_ibs_get_mem_snoop */
static u64 level_bits(const struct perf_event *event, const u64 *registers)
{
	union ibs_op_data2 data2 = { registers[OP_DATA2] };
	union ibs_op_data3 data3 = { registers[OP_DATA3] };
	bool zen4 = has_zen4_extensions(event);
	bool erratum_1293 = !zen4 && (data3.sw_pf || data3.dc_miss_no_mab_alloc);
	unsigned int number = erratum_1293 ? 0 : op_source(event, registers);
	const struct source *source = (zen4 ? zen4_sources : zen3_sources) + number;

	if (data3.dc_uc_mem_acc && number != IBS_DATA_SRC_EXT_IO)
		return OLD(UNC) | NEW(UNC);
	if (!data3.dc_miss)
		return OLD(L1) | NEW(L1);
	if (!data3.l2_miss && !erratum_1293)
		return OLD(L2) | NEW(L2);
	if (!data3.ld_op || !source->here)
		return data3.dc_miss_no_mab_alloc ? OLD(LFB) | NEW(LFB) :
						    PERF_MEM_S(LVL, NA) | NEW(NA);
	if (source->snoops && !data2.cache_hit_st)
		return source->here | PERF_MEM_S(SNOOP, HITM);
	return data2.rmt_node && source->other_node ? source->other_node : source->here;
}

/* perf_ibs_get_tlb_lvl */
static unsigned int tlb_bits(union ibs_op_data3 data3)
{
	if (!data3.dc_lin_addr_valid)
		return PERF_MEM_TLB_NA;
	if (!data3.dc_l1tlb_miss)
		return PERF_MEM_TLB_L1 | PERF_MEM_TLB_HIT;
	return PERF_MEM_TLB_L2 | (data3.dc_l2tlb_miss ? PERF_MEM_TLB_MISS : PERF_MEM_TLB_HIT);
}

/* perf_ibs_parse_ld_st_data */
void testpmu_ibs_memory(struct perf_event *event, const u64 *registers,
			struct perf_sample_data *data)
{
	union ibs_op_data3 data3 = { registers[OP_DATA3] };
	union ibs_op_data op = { registers[OP_DATA] };
	union perf_mem_data_src *source = &data->data_src;
	u64 wanted = event->attr.sample_type;

	if (!data3.ld_op && !data3.st_op)
		return;

	if (wanted & PERF_SAMPLE_DATA_SRC) {
		source->val = level_bits(event, registers);
		source->mem_op = data3.ld_op ? PERF_MEM_OP_LOAD : PERF_MEM_OP_STORE;
		source->mem_dtlb = tlb_bits(data3);
		source->mem_lock = data3.dc_locked_op ? PERF_MEM_LOCK_LOCKED : PERF_MEM_LOCK_NA;
		if (!source->mem_snoop)
			source->mem_snoop = PERF_MEM_SNOOP_NA;
		data->sample_flags |= PERF_SAMPLE_DATA_SRC;
	}
	if (wanted & PERF_SAMPLE_WEIGHT_TYPE && data3.ld_op && data3.dc_miss) {
		data->weight.full = data3.dc_miss_lat;
		if (wanted & PERF_SAMPLE_WEIGHT_STRUCT)
			data->weight.var2_w = op.tag_to_ret_ctr;
		data->sample_flags |= PERF_SAMPLE_WEIGHT_TYPE;
	}
	if (wanted & PERF_SAMPLE_ADDR && data3.dc_lin_addr_valid) {
		data->addr = registers[OP_LINEAR];
		data->sample_flags |= PERF_SAMPLE_ADDR;
	}
	if (wanted & PERF_SAMPLE_PHYS_ADDR && data3.dc_phy_addr_valid) {
		data->phys_addr = registers[OP_PHYSICAL];
		data->sample_flags |= PERF_SAMPLE_PHYS_ADDR;
	}
}
