# Deploys the audit flow to a process work pool. See docs/operations.md.
# Runs start in the folder from which this was deployed, so the paths below are relative to it.
name: woe-audit

deployments:
  - name: weekly-loans
    entrypoint: woe_lib.flows.audit_flow.audit
    parameters:
      spec: data/loans.yaml
      store: woe-store
      # A failing verdict is a failed run. Without this it is a completed one, named VerdictFail.
      gate: true
    # A work pool's deployment takes its schedule from here, not from the spec.
    schedules:
      - cron: "0 6 * * 1"
        timezone: UTC
    concurrency_limit: 1
    work_pool:
      name: woe
