/** The manifests of a probe. Its pods meet the restricted Pod Security Standard. */
import { PURPOSE_LABEL } from '../../core/drain/pods.js';
import type { StringMap } from '../../core/kubernetes.js';
import type { ProbeSettings, Toleration } from '../../core/validation.js';
import type { Placement } from './participants.js';

/** Its value tells one probe from another. */
export const PROBE_LABEL = 'lazaret.dev/probe';
export const PART_LABEL = 'lazaret.dev/probe-part';
export type Part = 'listener' | 'dialer' | 'friend' | 'stranger' | 'confined';

export const EXIT = { noConnection: 3, noNetcat: 4 } as const;
export const TRIES = 3;

export interface DialOrder {
  node: string;
  addresses: string[];
  tolerations: Toleration[];
  part?: Part;
}

export interface Metadata {
  name: string;
  labels: StringMap;
  annotations: StringMap;
}

interface Owner {
  settings: ProbeSettings;
  labels: StringMap;
  metadata(suffix: string): Metadata;
}

const NOBODY = 65534;

/** Busybox's httpd binds to one address in every build, unlike its nc. It is told to serve nothing. */
const LISTEN = `case "$POD_IP" in *:*) POD_IP="[$POD_IP]" ;; esac
exec httpd -f -p "$POD_IP:$1" -c /dev/stdin <<EOF
D:*
EOF`;

/** Holds Ready back until the listener accepts. It runs inside the pod, so a broken network cannot fail it. */
const ACCEPTS = `! command -v nc >/dev/null || nc -w 1 "$POD_IP" "$1" </dev/null >/dev/null`;

/** Dials all addresses at once, and leaves those that never answered in the termination message. */
const DIAL = `command -v nc >/dev/null || exit ${EXIT.noNetcat}
report=$1 port=$2 seconds=$3
shift 3
dial() {
  tries=1
  until nc -w "$seconds" "$1" "$port" </dev/null >/dev/null 2>&1; do
    [ $tries -lt ${TRIES} ] || { echo "$1"; return; }
    tries=$((tries + 1))
    sleep 1
  done
}
failed=$(for address; do dial "$address" & done; wait)
[ -z "$failed" ] || { echo "$failed" >"$report" && exit ${EXIT.noConnection}; }`;

export function listenerPod(
  probe: Owner,
  { tolerations, nodeSelectorTerms }: Placement,
): { metadata: Metadata; spec: object } {
  const env = [{ name: 'POD_IP', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } }];
  const command = ['sh', '-c', LISTEN, 'listen', String(probe.settings.port)];
  const exec = { command: ['sh', '-c', ACCEPTS, 'accepts', String(probe.settings.port)] };
  const startupProbe = { exec, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 600 };
  return {
    metadata: podMetadata(probe, 'listener', 'listener'),
    spec: {
      ...restrictedSpec(probe, { command, env, startupProbe }),
      tolerations,
      affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
    },
  };
}

export function listenerSet(probe: Owner, placement: Placement): object {
  const { metadata, spec } = listenerPod(probe, placement);
  const { name, ...template } = metadata;
  const selector = { matchLabels: { ...probe.labels, [PART_LABEL]: 'listener' } };
  return { metadata: probe.metadata('listener'), spec: { selector, template: { metadata: template, spec } } };
}

export function dialerPod(probe: Owner, suffix: string, order: DialOrder): { metadata: Metadata; spec: object } {
  const { port, dialTimeout } = probe.settings;
  const seconds = Math.ceil(dialTimeout / 1000);
  const command = ['sh', '-c', DIAL, 'dial', '/dev/termination-log', String(port), String(seconds), ...order.addresses];
  return {
    metadata: podMetadata(probe, suffix, order.part ?? 'dialer'),
    spec: {
      ...restrictedSpec(probe, { command }),
      nodeName: order.node,
      tolerations: order.tolerations,
      restartPolicy: 'Never',
    },
  };
}

/** Keeps a default-deny policy in the namespace from looking like a broken network. */
export function openPolicy(probe: Owner): { metadata: Metadata; spec: object } {
  const rules = [{ ports: [{ protocol: 'TCP', port: probe.settings.port }] }];
  const podSelector = { matchLabels: probe.labels };
  return {
    metadata: probe.metadata('open'),
    spec: { podSelector, policyTypes: ['Ingress', 'Egress'], ingress: rules, egress: rules },
  };
}

function podMetadata(probe: Owner, suffix: string, part: Part): Metadata {
  const { name, labels, annotations } = probe.metadata(suffix);
  // A mesh's sidecar would accept every connection itself.
  return {
    name,
    labels: { ...labels, [PART_LABEL]: part, [PURPOSE_LABEL]: 'probe', 'sidecar.istio.io/inject': 'false' },
    annotations: { ...annotations, 'linkerd.io/inject': 'disabled' },
  };
}

function restrictedSpec({ settings: { image, pullSecrets } }: Owner, container: object): object {
  // Requests of zero satisfy a quota, and still fit on a node that is full.
  const resources = { requests: { cpu: '0', memory: '0' }, limits: { cpu: '200m', memory: '64Mi' } };
  const securityContext = {
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
    capabilities: { drop: ['ALL'] },
  };
  return {
    containers: [{ name: 'probe', image, resources, securityContext, ...container }],
    securityContext: {
      runAsNonRoot: true,
      runAsUser: NOBODY,
      runAsGroup: NOBODY,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    imagePullSecrets: pullSecrets.map((name) => ({ name })),
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: 1,
  };
}
