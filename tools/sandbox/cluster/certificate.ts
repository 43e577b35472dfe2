import { generate } from 'selfsigned';

const IP_ADDRESS = 7;

/** A self-signed certificate for 127.0.0.1, and its key, both as PEM. A client trusts it as its own authority. */
export async function loopbackCertificate(): Promise<{ cert: string; key: string }> {
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'sandbox' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames: [{ type: IP_ADDRESS, ip: '127.0.0.1' }] }],
  });
  return { cert, key };
}
