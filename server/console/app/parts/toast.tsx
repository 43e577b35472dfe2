import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';

const SHOWN_FOR_MS = 6000;

let show: ((message: { text: string }) => void) | undefined;

/** Says that an order was taken. */
export function toast(text: string): void {
  show?.({ text });
}

export function Toast(): VNode {
  const [message, setMessage] = useState<{ text: string }>();
  show = setMessage;
  useEffect(() => {
    const timer = setTimeout(() => setMessage(undefined), SHOWN_FOR_MS);
    return () => clearTimeout(timer);
  }, [message]);
  return (
    <div class="toast" role="status">
      {message?.text}
    </div>
  );
}
