import type { VNode } from 'preact';

interface ChoiceProps {
  label: string;
  value: string;
  /** Each value with its words. */
  options: [string, string][];
  onChange: (value: string) => void;
}

/** A value from the URL is offered too, whatever it is. */
export function Choice({ label, value, options, onChange }: ChoiceProps): VNode {
  const offered = options.some(([known]) => known === value) ? options : [...options, [value, value]];
  return (
    <label class="choice">
      <span class="muted">{label}</span>
      <select value={value} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
        {offered.map(([option, words]) => (
          <option value={option}>{words}</option>
        ))}
      </select>
    </label>
  );
}
