import { request as plainRequest, type IncomingHttpHeaders } from 'node:http';
import { request as secureRequest } from 'node:https';
import { text } from 'node:stream/consumers';

export interface ApiRequest {
  token?: string;
  /** The query of a GET, or the body of a POST. Text is sent as it is. */
  input?: object | string;
  headers?: Record<string, string>;
  ca?: string;
}

export interface ApiAnswer {
  status: number;
  headers: IncomingHttpHeaders;
  // eslint-disable-next-line @typescript-eslint/no-explicit-any
  body: any;
}

/** Calls a route such as `GET /nodes`. It shares no code with the product's client, and unlike `fetch` can set `Host`. */
export function callApi(url: string, route: string, { token, input = {}, headers, ca }: ApiRequest = {}) {
  const [method, path] = route.split(' ');
  const query = method === 'GET' ? String(new URLSearchParams(input as Record<string, string>)) : '';
  const options = {
    method,
    ca,
    headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }), ...headers },
  };
  const request = url.startsWith('https:') ? secureRequest : plainRequest;
  return new Promise<ApiAnswer>((resolve, reject) => {
    request(`${url}/api/v1${path}${query && `?${query}`}`, options, (response) =>
      text(response)
        .then((body) => resolve({ status: response.statusCode!, headers: response.headers, body: JSON.parse(body) }))
        .catch(reject),
    )
      .on('error', reject)
      .end(method === 'GET' ? undefined : typeof input === 'string' ? input : JSON.stringify(input));
  });
}
