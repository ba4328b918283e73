groups:
  - name: landfall
    rules:
      - alert: LandfallNoLeader
        expr: max by (namespace, job) (landfall_leader) == 0 or absent(landfall_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Landfall replica is working, so no image is rolled out or watched.
          description: Read the logs of the controller's pods.
      - alert: LandfallRolloutFailed
        expr: sum by (namespace, job, phase, reason) (landfall_rollouts{phase=~"Failed|RolledBack"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} rollout(s) wrote an image that did not run: {{ $labels.reason }}.'
          description: '`landfall status -A` gives the cause and the fix.'
      - alert: LandfallRolloutStalled
        expr: sum by (namespace, job, phase, reason) (landfall_rollouts{phase=~"Blocked|Unconfirmed"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} rollout(s) are {{ $labels.phase }}: {{ $labels.reason }}.'
          description: '`landfall status -A` gives the cause and the fix.'
      - alert: LandfallProofWithdrawn
        expr: sum by (namespace, job) (landfall_proofs_withdrawn) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} rollout(s) run images that crashed or were taken back after they were verified.'
          description: '`landfall status -A` gives the cause and the fix.'
      - alert: LandfallStalePods
        expr: sum by (namespace, job) (landfall_pods{verdict="Stale"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} pod(s) run other content than was written.'
          description: '`landfall check -A` names them.'
      - alert: LandfallCannotResolve
        expr: sum by (namespace, job, reason) (landfall_rollout_faults{condition="Resolved"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} rollout(s) would not notice a new image: {{ $labels.reason }}.'
          description: Their Resolved condition gives the cause and the fix.
      - alert: LandfallRegistryErrors
        # A 401 or a 404 is an ordinary answer.
        expr: |
          sum by (namespace, job, registry) (rate(landfall_registry_requests_total{code=~"0|429|5.."}[10m]))
            / sum by (namespace, job, registry) (rate(landfall_registry_requests_total[10m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.registry }} fails or throttles {{ $value | humanizePercentage }} of requests.'
          description: Check the registry. Against throttling, give Landfall a login or lengthen the intervals.
