import proto from '@temporalio/proto';

// The SDK's own historyToJSON and historyFromJSON fail when npm installs more than one copy of protobufjs.
const { History } = proto.temporal.api.history.v1;

export function plainHistory(history: proto.temporal.api.history.v1.IHistory) {
  return History.toObject(History.create(history), { longs: String, enums: String, bytes: String });
}

export function parseHistory(text: string) {
  return History.fromObject(JSON.parse(text));
}
