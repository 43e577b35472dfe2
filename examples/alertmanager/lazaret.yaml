# Lazaret's side of dcgm-rules.yaml and alertmanager.yaml.
auth:
  mode: token
  staticTokens:
    alertmanager: { secretFile: /etc/lazaret/secrets/alertmanager/token }

alertmanager:
  rules:
    # The Xid gauge forgets when the exporter restarts or another Xid follows, so these alerts resolve with nothing repaired.
    - { match: lazaret=reboot, isFatal: true, recommendedAction: RESTART_BM, clearedBy: repair }
    - { match: lazaret=reset, isFatal: true, recommendedAction: COMPONENT_RESET, clearedBy: repair }
    # With no ladder, the node is drained and waits for a person.
    - { match: lazaret=support, isFatal: true, recommendedAction: CONTACT_SUPPORT, clearedBy: repair }
    - { match: lazaret=warn, isFatal: false }
