import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { connect as startTls } from 'node:tls';
import { formatDuration } from '../core/duration.js';
import { messageOf } from '../core/text.js';
import type { ReachableEndpoint } from '../core/validation.js';
import { withDeadline } from '../platform/deadline.js';

type Target = Pick<ReachableEndpoint, 'protocol' | 'host' | 'port' | 'timeout'>;

export interface Reach {
  /** `doubtful` is a server that answered, but with a TLS error. `untested` is a failure of our own resolver. */
  outcome: 'reached' | 'doubtful' | 'unreachable' | 'untested';
  why?: string;
}

/** Connects from this process, and for TLS shakes hands. It sends no request, so it has no effect on the server. */
export async function reach({ protocol, host, port, timeout }: Target, stop: AbortSignal): Promise<Reach> {
  const signal = withDeadline(stop, timeout);
  let socket: Socket = connect({ host, port }).on('error', () => undefined);
  let connected = false;
  try {
    await once(socket, 'connect', { signal });
    connected = true;
    if (protocol !== 'tcp') {
      socket = startTls({ socket, host, servername: isIP(host) ? undefined : host }).on('error', () => undefined);
      await once(socket, 'secureConnect', { signal });
    }
    return { outcome: 'reached' };
  } catch (error) {
    if (signal.aborted) return { outcome: 'unreachable', why: `no answer in ${formatDuration(timeout)}` };
    const { code, syscall } = error as NodeJS.ErrnoException;
    const why = code ?? messageOf(error);
    if (code === 'EAI_AGAIN') return { outcome: 'untested', why };
    // A firewall that filters by server name accepts the connection and then drops it.
    const answered = connected && !syscall && code !== 'ECONNRESET';
    return { outcome: answered ? 'doubtful' : 'unreachable', why };
  } finally {
    socket.destroy();
  }
}
