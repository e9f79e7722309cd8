// SPDX-License-Identifier: GPL-2.0-only
/* Discovery of PMUs, and perf's event syntax, on a made-up machine with a little of everything. */
#include "fake_sysfs.h"
#include "pmu/syntax.h"
#include "unit.h"

static const struct sysfs_file files[] = {
	{ "cpu_core/type", "4" },
	{ "cpu_core/cpus", "0-3" },
	{ "cpu_core/caps/max_precise", "3" },
	{ "cpu_core/format/event", "config:0-7,32-35" },
	{ "cpu_core/format/umask", "config:8-15" },
	{ "cpu_core/format/inv", "config:23" },
	{ "cpu_core/format/ldlat", "config1:0-15" },
	{ "cpu_core/events/cpu-cycles", "event=0x3c" },
	{ "cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	{ "cpu_atom/type", "10" },
	{ "cpu_atom/cpus", "4-7" },
	{ "ibs_op/type", "11" },
	{ "ibs_op/format/cnt_ctl", "config:19" },
	{ "imc_10/type", "13" },
	{ "imc_10/format/event", "config:0-7" },
	{ "imc_10/events/reads", "event=4" },
	{ "imc_2/type", "12" },
	{ "imc_2/cpumask", "0,4" },
	{ "imc_2/associated_cpus", "0-7" },
	{ "imc_2/identifier", "2cf0036b" },
	{ "imc_2/format/event", "config:0-7" },
	{ "imc_2/format/base", "config2:0-63" },
	{ "imc_2/format/third", "config3:4-5" },
	{ "imc_2/format/future", "config9:0-1" },
	{ "imc_2/events/reads", "event=4" },
	{ "imc_2/events/reads.scale", "6.103515625e-5" },
	{ "imc_2/events/reads.unit", "MiB" },
	{ "imc_2/events/reads.per-pkg", "1" },
	{ "imc_2/events/writes.all", "event=5,base=?" },
	{ "imc_free/type", "14" },
	{ "no_type/format/event", "config:0" },
	{},
};

static char *root;
static GPtrArray *pmus;

static void test_discovery(void **state)
{
	static const char *const names[] = { "cpu_atom", "cpu_core", "ibs_op",
					     "imc_2",	 "imc_10",   "imc_free" };
	const struct pmu *imc = pmus_find(pmus, "imc_2"), *core = pmus_find(pmus, "cpu_core");
	struct cpus cpus;

	assert_int_equal(pmus->len, G_N_ELEMENTS(names));
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		assert_string_equal(((struct pmu *)pmus->pdata[i])->name, names[i]);

	assert_string_equal(imc->associated_cpus, "0-7");
	assert_string_equal(imc->identifier, "2cf0036b");
	assert_int_equal(imc->events->len, 2);
	assert_string_equal(pmu_event(imc, "reads")->unit, "MiB");
	assert_true(pmu_event(imc, "reads")->scale * MIB == 64);
	assert_true(pmu_event(imc, "writes.all")->scale == 1);
	assert_true(core->is_core && !imc->is_core);
	assert_int_equal(pmu_cap(core, "max_precise"), 3);
	assert_int_equal(pmu_cap(core, "branches"), 0);

	pmu_read_cpus(imc, &cpus);
	assert_int_equal(cpus.words[0], 0x11);
	pmu_read_cpus(core, &cpus);
	assert_int_equal(cpus.words[0], 0xf);
	pmu_read_cpus(pmus_find(pmus, "ibs_op"), &cpus);
	assert_int_equal(cpus_limit(&cpus), MAX_CPUS);
}

static void append_if(GString *out, const char *name, unsigned long long value)
{
	if (value)
		g_string_append_printf(out, " %s=%llx", name, value);
}

/* "LABEL TYPE:CONFIG" and whatever else is set, for each spec; or else the error. */
static char *parse(const char *text)
{
	g_autoptr(GArray) specs = array_of(struct event_spec);
	GString *out = g_string_new(NULL);
	struct error error;

	if (event_parse(pmus, text, specs, &error) < 0) {
		assert_int_equal(specs->len, 0);
		g_string_append(out, error.text);
	}
	array_for_each(struct event_spec, spec, specs) {
		const struct perf_event_attr *attr = &spec->attr;

		assert_int_equal(attr->size, sizeof(*attr));
		g_string_append_printf(out, "%s%s %u:%llx", out->len ? "; " : "", spec->short_name,
				       attr->type, attr->config);
		append_if(out, "config1", attr->config1);
		append_if(out, "config2", attr->config2);
		append_if(out, "config3", spec->config3);
		append_if(out, attr->freq ? "freq" : "period", attr->sample_period);
		append_if(out, "precise", attr->precise_ip);
		append_if(out, "max", spec->max_precise);
		append_if(out, "no-user", attr->exclude_user);
		append_if(out, "no-kernel", attr->exclude_kernel);
		append_if(out, "no-hv", attr->exclude_hv);
	}
	return g_string_free(out, false);
}

static void test_encodings(void **state)
{
	static const char *const cases[][2] = {
		{ "cycles:pp", "cycles:pp 0:0 precise=2" },
		{ "faults:kh", "faults:kh 1:2 no-user=1" },
		{ "r00c4:u", "r00c4:u 4:c4 no-kernel=1 no-hv=1" },
		{ "cpu-clock/freq=0x63/", "cpu-clock/freq=0x63/ 1:0 freq=63" },
		{ "ibs_op//", "ibs_op// 11:0" },
		{ "ibs_op/cnt_ctl=1,period=16,name=ops/", "ops 11:80000 period=10" },
		{ "cpu_core/event=0x1c2,inv/pp", "event=0x1c2,inv:pp 4:1008000c2 precise=2" },
		{ "cpu_core/mem-loads/", "mem-loads 4:1cd config1=3" },
		{ "cpu_core/ldlat=28,MEM-LOADS/P", "ldlat=28,MEM-LOADS:P 4:1cd config1=1c max=1" },
		{ "mem-loads:P", "mem-loads:P 4:1cd config1=3 max=1" },
		{ "cpu_core/r1a8/", "r1a8 4:1a8" },
		{ "cpu_*/cycles/", "cycles 0:a00000000; cycles 4:3c" },
		{ "ibs_op/config=1,config1=2,config2=3,name=x/", "x 11:1 config1=2 config2=3" },
		{ "imc_2/writes.all,base=0xffffffffffffffff,third=3,name=x/",
		  "x 12:5 config2=ffffffffffffffff config3=30" },
		{ "imc*/reads/", "reads 12:4; reads 13:4" },
		{ "imc/name=x/", "x 12:0; x 13:0" },
		{ "cs, imc_2/event=1,third/,r1", "cs 1:3; event=1,third 12:1 config3=10; r1 4:1" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *result = parse(cases[i][0]);

		assert_string_equal(result, cases[i][1]);
	}
}

static void test_refusals(void **state)
{
	static const char *const cases[][2] = {
		{ "cs,cylces",
		  "unknown event 'cylces': did you mean cycles? Choose one of cycles, " },
		{ "ibs_po//",
		  "unknown PMU 'ibs_po': did you mean ibs_op? Choose one of cpu_atom," },
		{ "nv*/cycles/", "unknown PMU 'nv*': choose one of cpu_atom," },
		{ "imc_2/raeds/", "did you mean reads? Choose one of reads, writes.all, base," },
		{ "cpu_*/mem-loads,ldlt=1/", "field 'ldlt' for PMU cpu_core: did you mean ldlat?" },
		{ "imc_free/x/", "sysfs lists none" },
		{ "cpu_core/event=0x1000/", "event takes a number from 0 to 4095 (0xfff)" },
		{ "imc*/event=-1/", "from 0 to 255" },
		{ "imc_2/base=0x10000000000000000/", "base takes a number" },
		{ "imc_2/writes.all/", "add base=VALUE" },
		{ "imc_2/future=1/", "cannot set future" },
		{ "imc_2/reads,writes.all/", "both events" },
		{ "imc_2/reads,/", "has no name" },
		{ "imc_2/reads", "two slashes" },
		{ "cpu_atom/cycles,config=1/", "not 'config'" },
		{ "cycles/period=0/", "period takes a number from 1" },
		{ "cycles/period=1,freq=1/", "exclude each other" },
		{ "cycles/name=/", "needs a value" },
		{ "cycles:x", "unknown modifier 'x'" },
		{ "cycles:pppp", "ppp is the most" },
		{ ":u", "unknown event ''" },
		{ "cycles,", "an event is missing" },
		{ "", "an event is missing" },
		{ "cycles/name=\xff/", "printable ASCII" },
	};
	g_autofree char *long_name = g_strnfill(EVENT_NAME_SIZE, 'a');
	g_autofree char *too_long = parse(long_name);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *result = parse(cases[i][0]);

		if (!strstr(result, cases[i][1]))
			fail_msg("%s gave: %s", cases[i][0], result);
	}
	assert_non_null(strstr(too_long, "too long"));
}

static void test_name_is_as_typed(void **state)
{
	g_autoptr(GArray) specs = array_of(struct event_spec);
	struct error error;

	assert_int_equal(event_parse(pmus, "cycles:u,ibs_op/cnt_ctl/p", specs, &error), 0);
	assert_string_equal(g_array_index(specs, struct event_spec, 0).name, "cycles:u");
	assert_null(g_array_index(specs, struct event_spec, 0).pmu);
	assert_string_equal(g_array_index(specs, struct event_spec, 1).name, "ibs_op/cnt_ctl/p");
	assert_ptr_equal(g_array_index(specs, struct event_spec, 1).pmu, pmus_find(pmus, "ibs_op"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_discovery),
		cmocka_unit_test(test_encodings),
		cmocka_unit_test(test_refusals),
		cmocka_unit_test(test_name_is_as_typed),
	};
	int failed;

	root = fake_sysfs_new(files);
	pmus = pmus_discover(root);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	g_ptr_array_unref(pmus);
	fake_sysfs_free(root);
	return failed;
}
