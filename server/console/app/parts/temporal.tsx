import type { VNode } from 'preact';
import { useRead } from '../reads.js';
import { Icon } from './icon.js';

/** It leads to the list of runs where there may be none, since the page of a missing workflow is an error. */
export function WorkflowLink({ id, isRunning }: { id: string; isRunning: boolean }): VNode | null {
  const workflows = useRead('getOverview', {}).data?.workflowsUrl;
  if (!workflows) return null;
  const query = encodeURIComponent(`WorkflowId=${JSON.stringify(id)}`);
  const href = isRunning ? `${workflows}/${encodeURIComponent(id)}` : `${workflows}?query=${query}`;
  return (
    <a class="button" href={href} target="_blank" rel="noreferrer">
      Workflow <Icon name="outside" />
    </a>
  );
}
