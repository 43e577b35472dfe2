/**
 * Names MongoDB in an error of its driver, which often gives only an address. Undefined for any other error.
 * Temporal passes an activity's error on as a cause, with its name as `type`.
 */
export function explainMongoError(error: unknown): string | undefined {
  for (let link = error; link instanceof Error; link = link.cause) {
    const name = 'type' in link && typeof link.type === 'string' ? link.type : link.name;
    if (!/^(Mongo\w*|PoolClearedOnNetwork)Error$/.test(name)) continue;
    return link.message.includes('MongoDB') ? link.message : `cannot use MongoDB: ${link.message}`;
  }
  return undefined;
}
