# SPDX-License-Identifier: GPL-2.0-only
# Recording rules for the counting PMUs. docs/counters.md explains each.
groups:
  - name: skidless-counters
    rules:
      # The share of time for which an event had a counter. With none, nothing is known of its rate.
      - record: pmu_event:skidless_pmu_running:ratio_rate5m
        expr: |
          rate(skidless_pmu_running_seconds_total[5m])
            / (rate(skidless_pmu_enabled_seconds_total[5m]) > 0)

      - record: pmu_event:skidless_pmu_events:rate5m
        expr: |
          rate(skidless_pmu_events_total[5m]) / (pmu_event:skidless_pmu_running:ratio_rate5m > 0)

      - record: pmu_event:skidless_pmu_bytes:rate5m
        expr: |
          rate(skidless_pmu_bytes_total[5m]) / (pmu_event:skidless_pmu_running:ratio_rate5m > 0)

      - record: pmu_event:skidless_pmu_joules:rate5m
        expr: |
          rate(skidless_pmu_joules_total[5m]) / (pmu_event:skidless_pmu_running:ratio_rate5m > 0)

      # The outstanding reads, summed over every cycle, divided by the reads. The event label
      # becomes that of the reads: rd_cum_outs_loc goes with rd_req_loc, and so on.
      - record: pmu_event:skidless_pmu_read_latency_cycles:mean5m
        expr: |
          (
            label_replace(
              pmu_event:skidless_pmu_events:rate5m{pmu=~"nvidia_.*", event=~".*rd_cum_outs.*"},
              "event", "${1}rd_req${2}", "event", "(.*)rd_cum_outs(.*)")
            or
            label_replace(
              pmu_event:skidless_pmu_events:rate5m{pmu=~"nvidia_.*", event=~".*rd_outstanding"},
              "event", "${1}rd_access", "event", "(.*)rd_outstanding")
          ) / (pmu_event:skidless_pmu_events:rate5m > 0)

      - record: pmu_event:skidless_pmu_read_latency_seconds:mean5m
        expr: |
          pmu_event:skidless_pmu_read_latency_cycles:mean5m
            / ignoring (event) group_left ()
          (pmu_event:skidless_pmu_events:rate5m{event="cycles"} > 0)

      - record: pmu_event:skidless_pmu_requests_per_cycle:mean5m
        expr: |
          pmu_event:skidless_pmu_events:rate5m{pmu=~"nvidia_.*", event=~".*_(req|access)(_.*)?"}
            / ignoring (event) group_left ()
          (pmu_event:skidless_pmu_events:rate5m{event="cycles"} > 0)
