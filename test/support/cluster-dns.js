/** Once loaded, the names of NVSentinel's MongoDB lead to loopback, and no real DNS is asked. */
import dns from 'node:dns';

const { lookup } = dns;
dns.lookup = (host, ...rest) =>
  /^mongodb-(headless|rs0)\.nvsentinel|^127\.|^localhost$/.test(host)
    ? lookup('127.0.0.1', ...rest)
    : process.nextTick(rest.at(-1), new Error(`getaddrinfo ENOTFOUND ${host}`));
