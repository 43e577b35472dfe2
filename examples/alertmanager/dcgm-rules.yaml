# Prometheus rules for dcgm-exporter. lazaret.yaml, beside this file, says what each alert means for its node.
#
# Each keeps only the labels that name the node and the GPU, so an alert stays the same when pods come and go.
# The node is the label `node` if your scrape adds one, and else the exporter's own, which has had two spellings.
groups:
  - name: dcgm-exporter
    rules:
      # The gauge's value is the last Xid. count_values makes that a label, which older exporters do not have.
      - alert: GpuFellOffTheBus
        expr: count_values by (node, hostname, Hostname, gpu, UUID, pci_bus_id) ("xid", DCGM_FI_DEV_XID_ERRORS == 79)
        labels:
          node: '{{ or $labels.node $labels.hostname $labels.Hostname }}'
          lazaret: reboot
        annotations:
          summary: 'GPU {{ $labels.gpu }} has fallen off the bus.'

      # Codes for which NVIDIA's catalogue asks for a reset. An application's own errors, such as 13, 31 and 43, are not here.
      - alert: GpuNeedsReset
        expr: |
          count_values by (node, hostname, Hostname, gpu, UUID, pci_bus_id) ("xid",
               DCGM_FI_DEV_XID_ERRORS == 46 or DCGM_FI_DEV_XID_ERRORS == 48 or DCGM_FI_DEV_XID_ERRORS == 62
            or DCGM_FI_DEV_XID_ERRORS == 64 or DCGM_FI_DEV_XID_ERRORS == 95 or DCGM_FI_DEV_XID_ERRORS == 110
            or DCGM_FI_DEV_XID_ERRORS == 119 or DCGM_FI_DEV_XID_ERRORS == 120 or DCGM_FI_DEV_XID_ERRORS == 140
            or DCGM_FI_DEV_XID_ERRORS == 143
          )
        labels:
          node: '{{ or $labels.node $labels.hostname $labels.Hostname }}'
          lazaret: reset
        annotations:
          summary: 'GPU {{ $labels.gpu }} has reported Xid {{ $labels.xid }}.'

      - alert: GpuRowRemapFailed
        expr: max by (node, hostname, Hostname, gpu, UUID, pci_bus_id) (DCGM_FI_DEV_ROW_REMAP_FAILURE) > 0
        labels:
          node: '{{ or $labels.node $labels.hostname $labels.Hostname }}'
          lazaret: support
        annotations:
          summary: 'GPU {{ $labels.gpu }} could not remap a bad row of its memory, and may have to be returned.'

      # The count is for the GPU's life, so only a rise is news.
      - alert: GpuRowsRemapped
        expr: |
          max by (node, hostname, Hostname, gpu, UUID, pci_bus_id) (DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS)
          > max by (node, hostname, Hostname, gpu, UUID, pci_bus_id) (DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS offset 1h)
        labels:
          node: '{{ or $labels.node $labels.hostname $labels.Hostname }}'
          lazaret: warn
        annotations:
          summary: 'GPU {{ $labels.gpu }} has had an uncorrectable memory error in the last hour.'

      - alert: GpuTooHot
        expr: max by (node, hostname, Hostname, gpu, UUID, pci_bus_id) (DCGM_FI_DEV_GPU_TEMP) >= 90
        for: 10m
        labels:
          node: '{{ or $labels.node $labels.hostname $labels.Hostname }}'
          lazaret: warn
        annotations:
          summary: 'GPU {{ $labels.gpu }} has been at 90 °C or more for ten minutes.'
