import { useEffect, useState } from 'preact/hooks';

const STORED_AS = 'lazaret.theme';
const system = matchMedia('(prefers-color-scheme: dark)');
const changes = new EventTarget();

type Theme = 'light' | 'dark';

function systemTheme(): Theme {
  return system.matches ? 'dark' : 'light';
}

export function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(STORED_AS) ?? systemTheme();
  changes.dispatchEvent(new Event('change'));
}

/** Switching back to the system's theme follows the system again. */
export function switchTheme(): void {
  const other: Theme = document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark';
  if (other === systemTheme()) localStorage.removeItem(STORED_AS);
  else localStorage.setItem(STORED_AS, other);
  applyTheme();
}

/** For what is painted, and so does not follow the style sheet by itself. */
export function useTheme(): string | undefined {
  const [theme, setTheme] = useState(document.documentElement.dataset.theme);
  useEffect(() => {
    const update = (): void => setTheme(document.documentElement.dataset.theme);
    changes.addEventListener('change', update);
    return () => changes.removeEventListener('change', update);
  }, []);
  return theme;
}

system.addEventListener('change', applyTheme);
