import type { Server, Socket } from 'node:net';
import { Room } from './room.js';

/** An idle one costs some tens of kilobytes, and needs no token. */
const MAX_CONNECTIONS = 8000;
/** A caller that finds the kernel's queue full tries again only after a second. Node.js asks for 511 places. */
export const BACKLOG = 4096;

/** Bounds the connections of all listeners together. Past that, the address that has the most loses its oldest. */
export class ConnectionLimit {
  private readonly room = new Room(MAX_CONNECTIONS);

  apply(listener: Server): void {
    listener.on('connection', (socket: Socket) => {
      const stay = this.room.enter(socket.remoteAddress ?? '', () => socket.destroy());
      socket.once('close', () => stay.leave());
      stay.grow(1);
    });
  }
}
