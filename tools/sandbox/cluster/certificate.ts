import { generateKeyPairSync, sign, X509Certificate } from 'node:crypto';

// Node can make keys but no certificates, so this spells one out in DER, and the sandbox needs no openssl.

const TAG = { integer: 2, bits: 3, octets: 4, oid: 6, text: 12, time: 24, sequence: 48, set: 49 };
const FIELD = { version: 0xa0, extensions: 0xa3, ipAddress: 0x87 };
const OID = { ecdsaWithSha256: '2a8648ce3d040302', commonName: '550403', subjectAltName: '551d11' };

/** A self-signed certificate for 127.0.0.1, and its key, both as PEM. A client trusts it as its own authority. */
export function loopbackCertificate(): { cert: string; key: string } {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const algorithm = sequence(oid(OID.ecdsaWithSha256));
  const name = sequence(der(TAG.set, sequence(oid(OID.commonName), der(TAG.text, Buffer.from('sandbox')))));
  const addresses = sequence(der(FIELD.ipAddress, Buffer.of(127, 0, 0, 1)));
  const body = sequence(
    der(FIELD.version, der(TAG.integer, Buffer.of(2))),
    der(TAG.integer, Buffer.of(1)),
    algorithm,
    name,
    sequence(der(TAG.time, Buffer.from('20000101000000Z')), der(TAG.time, Buffer.from('99991231235959Z'))),
    name,
    publicKey.export({ type: 'spki', format: 'der' }),
    der(FIELD.extensions, sequence(sequence(oid(OID.subjectAltName), der(TAG.octets, addresses)))),
  );
  const signed = sequence(body, algorithm, der(TAG.bits, Buffer.of(0), sign('sha256', body, privateKey)));
  return {
    cert: new X509Certificate(signed).toString(),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}

function der(tag: number, ...parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  const size = content.length;
  const length = size < 128 ? [size] : size < 256 ? [0x81, size] : [0x82, size >> 8, size & 255];
  return Buffer.concat([Buffer.of(tag, ...length), content]);
}

function sequence(...parts: Buffer[]): Buffer {
  return der(TAG.sequence, ...parts);
}

function oid(hex: string): Buffer {
  return der(TAG.oid, Buffer.from(hex, 'hex'));
}
