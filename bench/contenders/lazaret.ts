import { grpcSender } from '../../test/support/grpc-sender.js';
import { reportBy } from '../lab/senders.js';
import type { Contender } from './contender.js';

export const lazaret: Contender = {
  name: 'Lazaret',
  repairs: true,
  async start(lab) {
    const send = grpcSender(lab, (await lab.startLazaret()).grpcAddress);
    return { send, report: reportBy(send) };
  },
};
