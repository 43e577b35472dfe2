import { RestoreGuard } from '../../activities/restore-guard.js';
import type { Config } from '../../config/schema.js';
import { kindsFor, tasksInUse, type KindNeed } from '../../config/tasks-in-use.js';
import type { Task } from '../../core/policy.js';
import { describeStandstill } from '../../core/reasons/restores.js';
import { messageOf } from '../../core/text.js';
import type { Kube } from '../../platform/kube/api.js';
import { collectionOf } from '../../platform/kube/discovery.js';
import { openKube, ownNamespace } from '../../platform/kube/kubeconfig.js';
import { pathOf } from '../../platform/kube/paths.js';
import { Store } from '../../platform/store/store.js';
import type { Role } from '../../worker/serve.js';
import { examineSelectors } from './config.js';
import { check, fail, ok, warn, type Finding, type Verdict } from './finding.js';
import { examineKarpenter } from './karpenter.js';
import { examineLifelines } from './lifelines.js';
import { permissionsNeeded, type Permission } from './needs.js';
import { examineNvsentinel } from './nvsentinel.js';
import { nodeToRehearseOn, rehearse, type Stage } from './rehearsal.js';
import { refuseIfOld } from './versions.js';

const REVIEWS = '/apis/authorization.k8s.io/v1';

export async function examineCluster(config: Config, role: Role, account?: string): Promise<Finding[]> {
  const namespace = config.kubernetes.namespace ?? account?.split('/')[0] ?? ownNamespace();
  const permissions = permissionsNeeded(config, role, namespace);
  if (permissions.length === 0) return [];

  const opened: Kube[] = [];
  const server = await check('Kubernetes', async () => {
    const kube = openKube(config.kubernetes.kubeconfig);
    opened.push(kube);
    const { gitVersion } = await kube.get<{ gitVersion: string }>('/version');
    return (
      refuseIfOld('Kubernetes', gitVersion) ??
      ok(`${gitVersion} at ${kube.server}; checking the permissions of ${account ?? 'these credentials'}`)
    );
  });
  const [kube] = opened;
  try {
    if (!kube || server.result === 'fail') return [server];
    const access = permissions.map((permission) =>
      check('permission', () => judgePermission(kube, permission, account)),
    );
    const stage = { kube, policy: config, namespace, node: await nodeToRehearseOn(kube) };
    const selectors = examineSelectors(kube, config);
    const looks: Promise<Finding | Finding[]>[] =
      role === 'ingest'
        ? [selectors, ...access]
        : [
            check('restore', () => judgeRestore(kube, config, namespace)),
            selectors,
            examineLifelines(kube, config.drain.lifelines),
            ...access,
            ...tasksInUse(config).map(([owner, task]) => examineTask(owner, task, stage, account)),
            examineKarpenter(kube, config),
            examineNvsentinel(kube, config),
          ];
    return [server, ...(await Promise.all(looks)).flat()];
  } finally {
    kube?.close();
  }
}

async function judgeRestore(kube: Kube, config: Config, namespace: string): Promise<Verdict> {
  // The check of MongoDB says why.
  const store = await Store.open(config.mongodb).catch(() => undefined);
  if (!store) return warn('without MongoDB, the database cannot be compared with the cluster');
  const restore = await new RestoreGuard(store, kube, () => config, namespace).look().finally(() => store.close());
  if (restore) return fail(describeStandstill(restore));
  return ok(config.dryRun ? 'not looked for in dry run' : 'the database is not behind its mirror in the cluster');
}

async function examineTask(owner: string, task: Task, stage: Stage, account?: string): Promise<Finding[]> {
  const kinds = await Promise.all(
    kindsFor(task, stage.namespace).map((need) => check(owner, () => judgeKind(stage.kube, need, account))),
  );
  // A dry run would only say the same again.
  if (kinds.some(({ result }) => result === 'fail')) return kinds;
  const verdict = await rehearse(task, stage).catch((error: unknown) => fail(messageOf(error)));
  return verdict ? [...kinds, { check: owner, ...verdict }] : kinds;
}

async function judgeKind(kube: Kube, need: KindNeed, account?: string): Promise<Verdict> {
  const { apiVersion, kind, verbs, name } = need;
  const collection = await collectionOf(kube, apiVersion, kind, need.namespace);
  const { plural: resource, namespace } = collection;
  const group = apiVersion.includes('/') ? apiVersion.split('/')[0] : undefined;
  const verdict = await judgePermission(kube, { verbs, group, resource, namespace, name }, account);
  if (verdict.result === 'fail' || !name || (await kube.find(pathOf(collection, name)))) return verdict;
  return fail(`the cluster has no ${kind} ${name}${namespace ? ` in namespace ${namespace}` : ''}`);
}

async function judgePermission(kube: Kube, permission: Permission, account?: string): Promise<Verdict> {
  const { verbs, group, resource, namespace, name } = permission;
  const answers = await Promise.all(verbs.map((verb) => isAllowed(kube, verb, permission, account)));
  const refused = verbs.filter((_verb, index) => !answers[index]);
  const what = [group ? `${resource}.${group}` : resource, name, namespace && `in ${namespace}`].filter(Boolean);
  if (refused.length === 0) return ok(`may ${verbs.join(', ')} ${what.join(' ')}`);
  return fail(`may not ${refused.join(', ')} ${what.join(' ')}; grant it, as with rbac in the Helm values`);
}

async function isAllowed(kube: Kube, verb: string, permission: Permission, account?: string): Promise<boolean> {
  const { group, namespace, name } = permission;
  const [resource, subresource] = permission.resource.split('/');
  const resourceAttributes = { verb, group, resource, subresource, namespace, name };
  const path = `${REVIEWS}/${account ? '' : 'self'}subjectaccessreviews`;
  const spec = { resourceAttributes, ...(account && identityOf(account)) };
  return (await kube.create<{ status: { allowed: boolean } }>(path, { spec })).status.allowed;
}

function identityOf(account: string): object {
  const [namespace, name] = account.split('/');
  return {
    user: `system:serviceaccount:${namespace}:${name}`,
    groups: ['system:authenticated', 'system:serviceaccounts', `system:serviceaccounts:${namespace}`],
  };
}
