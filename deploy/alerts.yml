# Prometheus alert rules for `osmtide follow`. docs/reference/runbook.md has the cause and the remedy of each.
#
# Most pass on the service's own alerts, so each threshold is set once, in osmtide.toml.
groups:
  - name: osmtide
    rules:
      - alert: OsmtideDown
        expr: up{job="osmtide"} == 0 or absent(up{job="osmtide"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: osmtide on {{ $labels.instance }} cannot be scraped
      - alert: OsmtideHalted
        expr: osmtide_alert{alert="halted"} == 1
        labels: { severity: critical }
        annotations:
          summary: Updates on {{ $labels.instance }} have stopped, and need a person
      - alert: OsmtideFailing
        expr: osmtide_alert{alert="failing"} == 1
        labels: { severity: critical }
        annotations:
          summary: Updates on {{ $labels.instance }} keep failing
      - alert: OsmtideStalled
        expr: osmtide_alert{alert="stalled"} == 1
        labels: { severity: critical }
        annotations:
          summary: The stream has new diffs, and {{ $labels.instance }} commits none
      - alert: OsmtideLag
        expr: osmtide_alert{alert="lag"} == 1
        labels: { severity: critical }
        annotations:
          summary: The data on {{ $labels.instance }} is too old
      - alert: OsmtideExpiring
        expr: osmtide_expires_in_seconds and on (job, instance) osmtide_alert{alert="expiring"} == 1
        labels: { severity: warning }
        annotations:
          summary: The next diff that {{ $labels.instance }} needs expires in {{ $value | humanizeDuration }}
      - alert: OsmtideQuiet
        expr: osmtide_alert{alert="quiet"} == 1
        labels: { severity: warning }
        annotations:
          summary: The stream of {{ $labels.instance }} has stopped publishing
      - alert: OsmtideDisk
        expr: osmtide_alert{alert="disk"} == 1
        labels: { severity: warning }
        annotations:
          summary: A disk that osmtide on {{ $labels.instance }} writes to is nearly full
      - alert: OsmtideFollowerFailing
        expr: osmtide_follower_back_off_seconds > 0 and on (job, instance) osmtide_alert{alert="follower_failing"} == 1
        labels: { severity: warning }
        annotations:
          summary: The follower {{ $labels.follower }} on {{ $labels.instance }} keeps failing
      - alert: OsmtideFollowerBehind
        expr: osmtide_alert{alert="follower_behind"} == 1
        labels: { severity: warning }
        annotations:
          summary: A follower on {{ $labels.instance }} is about to fall off the feed
      - alert: OsmtideQuarantine
        expr: delta(osmtide_quarantined_diffs[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} was served a diff that it cannot read"
      - alert: OsmtideRestarting
        expr: changes(osmtide_start_timestamp_seconds[1h]) > 3
        labels: { severity: warning }
        annotations:
          summary: osmtide on {{ $labels.instance }} keeps restarting
      # Ten times the usual rate of the day before, and at least 1,000 objects in an hour.
      - alert: OsmtideRoutingSpike
        expr: >
          sum without (type) (increase(osmtide_routing_relevant_total[1h])) > 1000
          and sum without (type) (increase(osmtide_routing_relevant_total[1h]))
          > 10 * sum without (type) (increase(osmtide_routing_relevant_total[1d] offset 1h)) / 24
        labels: { severity: warning }
        annotations:
          summary: The follower {{ $labels.follower }} on {{ $labels.instance }} sees a spike of edits to routes
      - alert: OsmtideRoutingDiverged
        expr: increase(osmtide_routing_checks_total{result="failed"}[1d]) > 0
        labels: { severity: warning }
        annotations:
          summary: The graph of {{ $labels.follower }} on {{ $labels.instance }} differed from a build from scratch
