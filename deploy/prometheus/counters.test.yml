# SPDX-License-Identifier: GPL-2.0-only
# Run with: promtool test rules counters.test.yml
rule_files:
  - counters.rules.yml

tests:
  - name: bandwidth and power are scaled up to the whole time
    interval: 1m
    input_series:
      - series: 'skidless_pmu_events_total{pmu="nvidia_scf_pmu_0",event="cmem_rd_data",socket="0"}'
        values: 0+15000x10
      - series: 'skidless_pmu_enabled_seconds_total{pmu="nvidia_scf_pmu_0",event="cmem_rd_data",socket="0"}'
        values: 0+60x10
      - series: 'skidless_pmu_running_seconds_total{pmu="nvidia_scf_pmu_0",event="cmem_rd_data",socket="0"}'
        values: 0+15x10
      - series: 'skidless_pmu_bytes_total{pmu="nvidia_scf_pmu_0",event="cmem_rd_data",socket="0"}'
        values: 0+480000x10
      - series: 'skidless_pmu_events_total{pmu="power",event="energy-pkg",socket="0"}'
        values: 0+240000x10
      - series: 'skidless_pmu_enabled_seconds_total{pmu="power",event="energy-pkg",socket="0"}'
        values: 0+60x10
      - series: 'skidless_pmu_running_seconds_total{pmu="power",event="energy-pkg",socket="0"}'
        values: 0+60x10
      - series: 'skidless_pmu_joules_total{pmu="power",event="energy-pkg",socket="0"}'
        values: 0+5400x10
    promql_expr_test:
      - expr: round(pmu_event:skidless_pmu_running:ratio_rate5m * 100)
        eval_time: 10m
        exp_samples:
          - labels: '{pmu="nvidia_scf_pmu_0",event="cmem_rd_data",socket="0"}'
            value: 25
          - labels: '{pmu="power",event="energy-pkg",socket="0"}'
            value: 100
      - expr: round(pmu_event:skidless_pmu_bytes:rate5m)
        eval_time: 10m
        exp_samples:
          - labels: '{pmu="nvidia_scf_pmu_0",event="cmem_rd_data",socket="0"}'
            value: 32000
      - expr: round(pmu_event:skidless_pmu_joules:rate5m)
        eval_time: 10m
        exp_samples:
          - labels: '{pmu="power",event="energy-pkg",socket="0"}'
            value: 90

  - name: 300 cycles at 2 GHz are 150 ns, and 500 cycles at 1 GHz are 500 ns
    interval: 1m
    input_series:
      - series: 'skidless_pmu_events_total{pmu="nvidia_scf_pmu_0",event="cmem_rd_outstanding",socket="0"}'
        values: 0+900000000000x10
      - series: 'skidless_pmu_enabled_seconds_total{pmu="nvidia_scf_pmu_0",event="cmem_rd_outstanding",socket="0"}'
        values: 0+60x10
      - series: 'skidless_pmu_running_seconds_total{pmu="nvidia_scf_pmu_0",event="cmem_rd_outstanding",socket="0"}'
        values: 0+30x10
      - series: 'skidless_pmu_events_total{pmu="nvidia_scf_pmu_0",event="cmem_rd_access",socket="0"}'
        values: 0+3000000000x10
      - series: 'skidless_pmu_enabled_seconds_total{pmu="nvidia_scf_pmu_0",event="cmem_rd_access",socket="0"}'
        values: 0+60x10
      - series: 'skidless_pmu_running_seconds_total{pmu="nvidia_scf_pmu_0",event="cmem_rd_access",socket="0"}'
        values: 0+30x10
      - series: 'skidless_pmu_events_total{pmu="nvidia_scf_pmu_0",event="cycles",socket="0"}'
        values: 0+60000000000x10
      - series: 'skidless_pmu_enabled_seconds_total{pmu="nvidia_scf_pmu_0",event="cycles",socket="0"}'
        values: 0+60x10
      - series: 'skidless_pmu_running_seconds_total{pmu="nvidia_scf_pmu_0",event="cycles",socket="0"}'
        values: 0+30x10
      - series: 'skidless_pmu_events_total{pmu="nvidia_pcie_pmu_0",event="rd_cum_outs_loc",socket="0"}'
        values: 0+75000000000x10
      - series: 'skidless_pmu_enabled_seconds_total{pmu="nvidia_pcie_pmu_0",event="rd_cum_outs_loc",socket="0"}'
        values: 0+60x10
      - series: 'skidless_pmu_running_seconds_total{pmu="nvidia_pcie_pmu_0",event="rd_cum_outs_loc",socket="0"}'
        values: 0+15x10
      - series: 'skidless_pmu_events_total{pmu="nvidia_pcie_pmu_0",event="rd_req_loc",socket="0"}'
        values: 0+300000000x10
      - series: 'skidless_pmu_enabled_seconds_total{pmu="nvidia_pcie_pmu_0",event="rd_req_loc",socket="0"}'
        values: 0+60x10
      - series: 'skidless_pmu_running_seconds_total{pmu="nvidia_pcie_pmu_0",event="rd_req_loc",socket="0"}'
        values: 0+30x10
      - series: 'skidless_pmu_events_total{pmu="nvidia_pcie_pmu_0",event="cycles",socket="0"}'
        values: 0+60000000000x10
      - series: 'skidless_pmu_enabled_seconds_total{pmu="nvidia_pcie_pmu_0",event="cycles",socket="0"}'
        values: 0+60x10
      - series: 'skidless_pmu_running_seconds_total{pmu="nvidia_pcie_pmu_0",event="cycles",socket="0"}'
        values: 0+60x10
    promql_expr_test:
      - expr: round(pmu_event:skidless_pmu_read_latency_seconds:mean5m * 1e9)
        eval_time: 10m
        exp_samples:
          - labels: '{pmu="nvidia_scf_pmu_0",event="cmem_rd_access",socket="0"}'
            value: 150
          - labels: '{pmu="nvidia_pcie_pmu_0",event="rd_req_loc",socket="0"}'
            value: 500
      - expr: round(pmu_event:skidless_pmu_requests_per_cycle:mean5m * 100)
        eval_time: 10m
        exp_samples:
          - labels: '{pmu="nvidia_scf_pmu_0",event="cmem_rd_access",socket="0"}'
            value: 5
          - labels: '{pmu="nvidia_pcie_pmu_0",event="rd_req_loc",socket="0"}'
            value: 1

  - name: an idle link has no latency, and an event without a counter has no rate
    interval: 1m
    input_series:
      - series: 'skidless_pmu_events_total{pmu="nvidia_pcie_pmu_0",event="rd_cum_outs_loc",socket="0"}'
        values: 0+0x10
      - series: 'skidless_pmu_enabled_seconds_total{pmu="nvidia_pcie_pmu_0",event="rd_cum_outs_loc",socket="0"}'
        values: 0+60x10
      - series: 'skidless_pmu_running_seconds_total{pmu="nvidia_pcie_pmu_0",event="rd_cum_outs_loc",socket="0"}'
        values: 0+60x10
      - series: 'skidless_pmu_events_total{pmu="nvidia_pcie_pmu_0",event="rd_req_loc",socket="0"}'
        values: 0+0x10
      - series: 'skidless_pmu_enabled_seconds_total{pmu="nvidia_pcie_pmu_0",event="rd_req_loc",socket="0"}'
        values: 0+60x10
      - series: 'skidless_pmu_running_seconds_total{pmu="nvidia_pcie_pmu_0",event="rd_req_loc",socket="0"}'
        values: 0+60x10
      - series: 'skidless_pmu_events_total{pmu="nvidia_pcie_pmu_0",event="cycles",socket="0"}'
        values: 0+0x10
      - series: 'skidless_pmu_enabled_seconds_total{pmu="nvidia_pcie_pmu_0",event="cycles",socket="0"}'
        values: 0+60x10
      - series: 'skidless_pmu_running_seconds_total{pmu="nvidia_pcie_pmu_0",event="cycles",socket="0"}'
        values: 0+0x10
    promql_expr_test:
      - expr: pmu_event:skidless_pmu_read_latency_cycles:mean5m
        eval_time: 10m
        exp_samples: []
      - expr: round(pmu_event:skidless_pmu_events:rate5m)
        eval_time: 10m
        exp_samples:
          - labels: '{pmu="nvidia_pcie_pmu_0",event="rd_cum_outs_loc",socket="0"}'
            value: 0
          - labels: '{pmu="nvidia_pcie_pmu_0",event="rd_req_loc",socket="0"}'
            value: 0
