import { useMutation, useQuery } from '@tanstack/preact-query';
import { createContext, type VNode } from 'preact';
import { useContext, useId, useState } from 'preact/hooks';
import { includesRole } from '../../../../core/roles.js';
import { listSome, MAX_TEXT_LENGTH } from '../../../../core/text.js';
import { hasStatus } from '../api.js';
import { numberText } from '../format.js';
import { Dialog } from '../parts/dialog.js';
import { Banner, type Parent } from '../parts/layout.js';
import { toast } from '../parts/toast.js';
import { queries } from '../reads.js';
import { useCaller } from '../session.js';
import { useSettled } from '../settled.js';
import type { Field, Order, Outlook, Values } from './order.js';

type Written = Record<string, string | boolean>;

const NODES_SHOWN = 20;
const REASON: Field = { name: 'reason', label: 'Reason', required: true, hint: 'For the audit.' };

const Begin = createContext<(order: Order) => void>(() => undefined);

/** Holds the dialog above the views, so that it outlasts the button that opened it. */
export function Orders({ children }: Parent): VNode {
  const [order, setOrder] = useState<Order>();
  return (
    <Begin.Provider value={setOrder}>
      {children}
      {order && <OrderDialog order={order} onClose={() => setOrder(undefined)} />}
    </Begin.Provider>
  );
}

export function OrderButton({ order }: { order: Order }): VNode {
  const begin = useContext(Begin);
  const isAllowed = includesRole(useCaller().role, order.role);
  return (
    <button
      disabled={!isAllowed}
      title={isAllowed ? order.title : `This takes the role ${order.role}`}
      onClick={() => begin(order)}
    >
      {order.verb}…
    </button>
  );
}

function OrderDialog({ order, onClose }: { order: Order; onClose: () => void }): VNode {
  const { fields = [] } = order;
  const { role } = useCaller();
  const [written, setWritten] = useState<Written>(
    Object.fromEntries(fields.map(({ name, initial = '' }) => [name, initial])),
  );
  const [reason, setReason] = useState('');
  const previewed = useSettled(written);
  const values = valuesOf(previewed);
  const lacking = fields.find(({ name, required }) => required && !values.text(name));
  const preview = useQuery({
    queryKey: ['preview', order.title, previewed],
    queryFn: () => order.preview(values),
    enabled: !lacking,
    // What is confirmed must be what was read, so it never changes unasked.
    staleTime: 'static',
    gcTime: 0,
  });
  const giving = useMutation({
    mutationFn: () => order.give(values, { ...preview.data?.confirm, reason }),
    onSuccess(done) {
      toast(done);
      onClose();
    },
    onSettled: () => void queries.invalidateQueries(),
  });
  const needed = preview.data?.role ?? order.role;
  const isAllowed = includesRole(role, needed);
  const isReady = written === previewed && preview.isSuccess && isAllowed && reason.trim() !== '' && !giving.isPending;

  function onSubmit(event: Event): void {
    event.preventDefault();
    if (isReady) giving.mutate();
  }

  return (
    <Dialog title={order.title} onClose={onClose}>
      <form class="stack" onSubmit={onSubmit}>
        {fields.map((field) => (
          <Input
            field={field}
            value={written[field.name]}
            onInput={(value) => setWritten((was) => ({ ...was, [field.name]: value }))}
          />
        ))}
        <section class="preview" aria-label="Preview" aria-live="polite">
          <h3>What will happen</h3>
          {preview.data && <Effects {...preview.data} />}
          {preview.error && <p class="toned amber">{preview.error.message}</p>}
          {preview.isPending && <p class="muted">{lacking ? `Fill in “${lacking.label}” to see it.` : 'Looking…'}</p>}
        </section>
        {!isAllowed && <Banner tone="amber" title={`This takes the role ${needed}, and you have ${role}.`} />}
        <Input field={REASON} value={reason} onInput={(value) => setReason(String(value))} />
        {giving.error && <Refusal error={giving.error} />}
        <div class="row">
          <button type="button" class="push" onClick={onClose}>
            Close
          </button>
          <button class={order.risky ? 'primary red' : 'primary'} disabled={!isReady}>
            {giving.isPending ? 'Sending…' : order.verb}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

function valuesOf(written: Written): Values {
  return { text: (name) => String(written[name] ?? '').trim() || undefined, flag: (name) => written[name] === true };
}

interface InputProps {
  field: Field;
  value: string | boolean | undefined;
  onInput: (value: string | boolean) => void;
}

function Input({ field: { label, required, hint }, value, onInput }: InputProps): VNode {
  const id = useId();
  if (typeof value === 'boolean') {
    return (
      <label class="choice">
        <input type="checkbox" checked={value} onChange={({ currentTarget }) => onInput(currentTarget.checked)} />
        {label}
      </label>
    );
  }
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input
        id={id}
        value={value}
        required={required}
        maxLength={MAX_TEXT_LENGTH}
        autocomplete="off"
        autocapitalize="off"
        aria-describedby={`${id}-hint`}
        onInput={({ currentTarget }) => onInput(currentTarget.value)}
      />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

function Effects({ effects, nodes = [], skipped = [] }: Outlook): VNode {
  return (
    <>
      {effects.map((effect) => (
        <p>{effect}</p>
      ))}
      {skipped.map(({ why }) => (
        <p class="toned amber">{why}</p>
      ))}
      {nodes.length > 0 && (
        <ul>
          {nodes.slice(0, NODES_SHOWN).map(({ node, phase, faults }) => (
            <li>
              <strong>{node}</strong> <span class="muted">{phase}</span>{' '}
              {listSome(
                faults.map(({ summary }) => summary),
                nodes.length > 1 ? 1 : 10,
                '; ',
              )}
            </li>
          ))}
          {nodes.length > NODES_SHOWN && <li>and {numberText(nodes.length - NODES_SHOWN)} more</li>}
        </ul>
      )}
    </>
  );
}

/** An order whose answer is lost may have been carried out. */
function Refusal({ error }: { error: Error }): VNode {
  const isInDoubt = hasStatus(error, 0, 500, 503);
  return (
    <Banner tone="red" title={isInDoubt ? 'It may or may not have been done:' : 'Refused:'}>
      {error.message}
      {isInDoubt && '. Look at the audit before you try again.'}
    </Banner>
  );
}
