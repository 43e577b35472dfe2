import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { Link } from 'wouter-preact';
import { numberText } from '../format.js';
import { useRead } from '../reads.js';
import { Icon, type IconName } from './icon.js';

export type Tone = 'red' | 'amber' | 'green' | 'blue' | 'violet' | 'teal' | 'grey';

export interface Parent {
  children?: ComponentChildren;
}

interface Titled extends Parent {
  title: string;
  /** What stands beside the title. */
  beside?: ComponentChildren;
  tools?: ComponentChildren;
}

export function View({ title, beside, tools, children, quiet }: Titled & { quiet?: boolean }): VNode {
  const stuck = useRead('getOverview', {}).data?.open.filter((node) => node.stuck).length;
  useEffect(() => void (document.title = `${stuck ? `(${stuck}) ` : ''}${title} · Lazaret`), [title, stuck]);
  return (
    <div class="stack">
      <div class={quiet ? 'unseen' : 'heading'}>
        <h1>{title}</h1>
        {beside}
        {tools && <div class="row push">{tools}</div>}
      </div>
      {children}
    </div>
  );
}

export function Panel({ title, count, beside, tools, children }: Titled & { count?: number }): VNode {
  return (
    <section class="panel" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {!!count && <span class="count">{numberText(count)}</span>}
        {beside}
        {tools && <div class="row push">{tools}</div>}
      </header>
      {children}
    </section>
  );
}

interface BannerProps extends Parent {
  tone: Tone;
  title: string;
  icon?: IconName;
  action?: ComponentChildren;
}

export function Banner({ tone, title, icon = 'warning', action, children }: BannerProps): VNode {
  return (
    <div class={`banner ${tone}`} role={tone === 'red' ? 'alert' : 'status'}>
      <Icon name={icon} />
      <p>
        <strong>{title}</strong> {children}
      </p>
      {action}
    </div>
  );
}

interface FigureProps extends Parent {
  title: string;
  value: string;
  tone?: Tone;
  href?: string;
}

export function Figure({ title, value, tone, href, children }: FigureProps): VNode {
  const body = (
    <>
      {title}
      <strong class={tone}>{value}</strong>
      <small>{children}</small>
    </>
  );
  return href ? <Link href={href}>{body}</Link> : <div>{body}</div>;
}

/** Names with their values. Those that have none are left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): VNode {
  const given = Object.entries(of).filter(([, value]) => value || value === 0);
  return <dl class="facts">{given.map(([name, value]) => [<dt>{name}</dt>, <dd>{value}</dd>])}</dl>;
}

export interface Share {
  /** From 0 to 1. */
  share: number;
  /** A tone or a phase. */
  tone: string;
  title?: string;
}

/** It only pictures what the text beside it says. */
export function Meter({ parts }: { parts: Share[] }): VNode {
  return (
    <div class="meter" aria-hidden="true">
      {parts
        .filter(({ share }) => share > 0)
        .map(({ share, tone, title }) => (
          <i class={tone} title={title} style={{ width: `${Math.min(share, 1) * 100}%`, minWidth: '2px' }} />
        ))}
    </div>
  );
}

export function nodeHref(node: string): string {
  return `/nodes/${encodeURIComponent(node)}`;
}

export function NodeLink({ node }: { node: string }): VNode {
  return (
    <Link class="name" href={nodeHref(node)}>
      {node}
    </Link>
  );
}

export function NodeLinks({ nodes, most = 30 }: { nodes: string[]; most?: number }): VNode {
  return (
    <span class="row">
      {nodes.slice(0, most).map((node) => (
        <NodeLink key={node} node={node} />
      ))}
      {nodes.length > most && <span class="muted">and {numberText(nodes.length - most)} more</span>}
    </span>
  );
}
