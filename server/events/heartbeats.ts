import type { FastifyInstance } from 'fastify';
import { isNodeName } from '../../core/selector.js';
import type { Agents } from '../../platform/store/agents.js';
import type { Authenticator } from '../auth/authenticator.js';
import { checkNode, Refusal } from '../auth/sender.js';

/** `PUT /v1/agents/NAME`, with no body. A heartbeat is no event: the journal would keep thousands a day of each node. */
export function routeHeartbeats(app: FastifyInstance, agents: Agents, authenticator: Authenticator): void {
  app.put<{ Params: { name: string } }>(
    '/v1/agents/:name',
    async ({ params: { name }, headers, ip: address }, reply) => {
      const sender = await authenticator.identify(headers.authorization, { address });
      if (!isNodeName(name)) throw new Refusal(400, "the path must end in a node's name");
      checkNode(sender, name);
      await agents.hear(name);
      return reply.code(204).send();
    },
  );
}
