import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Link, useLocation } from 'wouter-preact';
import { focusRow, useKeys } from '../keys.js';
import { Dialog } from '../parts/dialog.js';
import { Icon } from '../parts/icon.js';
import { Facts, type Parent } from '../parts/layout.js';
import { Toast } from '../parts/toast.js';
import { signOut, useCaller } from '../session.js';
import { switchTheme } from '../theme.js';
import { Finder } from './finder.js';
import { Pulse, Warnings } from './warnings.js';

const SECTIONS = [
  { title: 'Fleet', path: '/', key: 'f' },
  { title: 'Nodes', path: '/nodes', key: 'n' },
  { title: 'Limits', path: '/limits', key: 'l' },
  { title: 'Incidents', path: '/incidents', key: 'i' },
  { title: 'Maintenances', path: '/maintenances', key: 'm' },
  { title: 'Report', path: '/report', key: 'r' },
  { title: 'Audit', path: '/audit', key: 'a' },
];

const KEYS = {
  'Find a node': '/',
  ...Object.fromEntries(SECTIONS.map(({ title, key }) => [`Go to ${title}`, `g ${key}`])),
  'Next or previous row': 'j k',
  'Move on the map': '← → ↑ ↓',
  'Light or dark': 't',
};

/** What surrounds every view. */
export function Frame({ children }: Parent): VNode {
  const [path, navigate] = useLocation();
  const [open, setOpen] = useState<'finder' | 'keys'>();
  const close = (): void => setOpen(undefined);
  const main = useRef<HTMLElement>(null);
  const { name, role, verified } = useCaller();
  useKeys({
    ...Object.fromEntries(SECTIONS.map((section) => [`g ${section.key}`, () => navigate(section.path)])),
    '/': () => setOpen('finder'),
    '?': () => setOpen('keys'),
    j: () => focusRow(1),
    k: () => focusRow(-1),
    t: switchTheme,
  });
  useEffect(() => {
    document.querySelector('nav [aria-current]')?.scrollIntoView({ inline: 'center', block: 'nearest' });
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);

  return (
    <>
      <header class="bar">
        <Link class="brand" href="/">
          <img src="/ui/icon.svg" width="18" height="18" alt="" />
          Lazaret
        </Link>
        <nav>
          {SECTIONS.map((section) => (
            <Link href={section.path} aria-current={`/${path.split('/')[1]}` === section.path ? 'page' : undefined}>
              {section.title}
            </Link>
          ))}
        </nav>
        <div class="tools">
          <Pulse />
          <button class="find" aria-label="Find a node" onClick={() => setOpen('finder')}>
            <Icon name="verifying" />
            <span class="wide-only">Find a node</span>
            <kbd class="wide-only">/</kbd>
          </button>
          <button class="quiet" aria-label="Light or dark" title="Light or dark" onClick={switchTheme}>
            <Icon name="theme" />
          </button>
          <button class="quiet wide-only" aria-label="Keys" title="Keys" onClick={() => setOpen('keys')}>
            <kbd>?</kbd>
          </button>
          {verified && (
            <span class="who wide-only" title={name}>
              {name}
            </span>
          )}
          <span class="tag" title={verified ? name : 'This server asks for no token, so the audit cannot name you.'}>
            {verified ? role : 'unverified'}
          </span>
          {verified && (
            <button class="quiet" aria-label="Sign out" title="Sign out" onClick={signOut}>
              <Icon name="leave" />
            </button>
          )}
        </div>
      </header>
      <main ref={main} class="stack" tabIndex={-1}>
        <Warnings />
        {children}
      </main>
      {open === 'finder' && <Finder onClose={close} />}
      {open === 'keys' && (
        <Dialog title="Keys" onClose={close}>
          <Facts of={Object.fromEntries(Object.entries(KEYS).map(([what, keys]) => [what, <kbd>{keys}</kbd>]))} />
        </Dialog>
      )}
      <Toast />
    </>
  );
}
