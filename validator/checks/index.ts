import type { CheckName } from '../../core/validation.js';
import type { Check } from '../check.js';
import { configurableNetpol } from './configurable-netpol.js';
import { controlPlane } from './control-plane.js';
import { defaultStorageClass } from './default-storage-class.js';
import { endpointReachability } from './endpoint-reachability.js';
import { envoyGateway } from './envoy-gateway.js';
import { externalLb } from './external-lb.js';
import { gatewayApiCrds } from './gateway-api-crds.js';
import { gatewayRoutes } from './gateway-routes.js';
import { gpuAllocatable } from './gpu-allocatable.js';
import { gpuOperator } from './gpu-operator.js';
import { gpuResources } from './gpu-resources.js';
import { netpolEnforcement } from './netpol-enforcement.js';
import { networkPoliciesSupported } from './network-policies-supported.js';
import { nodeToNode } from './node-to-node.js';
import { smbCsi } from './smb-csi.js';
import { tier1Deployments } from './tier1-deployments.js';
import { tier2StatefulSets } from './tier2-statefulsets.js';
import { webhooks } from './webhooks.js';
import { workerNodesAllReady } from './worker-nodes-all-ready.js';

export const CHECKS: Record<CheckName, Check> = {
  control_plane: controlPlane,
  worker_nodes_all_ready: workerNodesAllReady,
  webhooks,
  network_policies_supported: networkPoliciesSupported,
  endpoint_reachability: endpointReachability,
  configurable_netpol: configurableNetpol,
  netpol_enforcement: netpolEnforcement,
  gpu_resources: gpuResources,
  gpu_allocatable: gpuAllocatable,
  gpu_operator: gpuOperator,
  smb_csi: smbCsi,
  default_storage_class: defaultStorageClass,
  gateway_api_crds: gatewayApiCrds,
  envoy_gateway: envoyGateway,
  gateway_routes: gatewayRoutes,
  external_lb: externalLb,
  node_to_node: nodeToNode,
  tier1_deployments: tier1Deployments,
  tier2_statefulsets: tier2StatefulSets,
};
