apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
resolvConf: ''
clusterDomain: cluster.local
clusterDNS: [10.0.2.15]
# An image that was collected could not be pulled again.
imageGCHighThresholdPercent: 100
# Only the API server can reach the port, and the sandbox's has no client certificate.
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
# Measuring pods costs more emulated time than running them.
localStorageCapacityIsolation: false
volumeStatsAggPeriod: 1h
