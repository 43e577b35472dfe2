import type { FastifyInstance } from 'fastify';
import type { Installation } from '../client/context.js';
import type { Config } from '../config/schema.js';
import { whyUnsafe } from '../config/sections/api.js';
import { isLocal } from '../config/sections/connections.js';
import type { AlertSettings } from '../core/sources/alerts.js';
import { repeat } from '../platform/repeat.js';
import type { Store } from '../platform/store/store.js';
import { log } from '../platform/telemetry/log.js';
import { routeApi, routeNoApi } from './api/routes.js';
import { Authenticator } from './auth/authenticator.js';
import { Certificate } from './auth/certificate.js';
import { ConnectionLimit } from './connection-limit.js';
import { routeConsole } from './console/page.js';
import { receiveAlerts } from './events/alerts.js';
import { routeHeartbeats } from './events/heartbeats.js';
import { receiveEvents, routeEvents } from './events/http.js';
import type { Intake } from './events/intake.js';
import { GrpcServer } from './grpc-server.js';
import { createHttpServer, listen } from './http-server.js';

export interface Services {
  store: Store;
  /** Absent in a process that takes no events. */
  intake?: Intake;
  /** What the API works on. Absent in a process that is no worker. */
  installation?: Installation;
  /** As they are now, for a config that is reloaded. */
  alertSettings?: () => AlertSettings;
  /** Throws while the process cannot do its job. */
  checkReady: () => Promise<void>;
}

const REFRESH_MS = 1000;

/** Every address that `serve` answers on, behind one authenticator and one certificate. */
export class Listeners {
  private http?: FastifyInstance;
  private grpc: GrpcServer[] = [];

  private constructor(
    private readonly config: Pick<Config, 'listen' | 'alertmanager' | 'api' | 'auth'>,
    private readonly authenticator: Authenticator,
    private readonly certificate: Certificate | undefined,
  ) {}

  /** Reads the credentials, so that a mistake in them shows before anything starts. */
  static async prepare(config: Config, { isWorker = false } = {}): Promise<Listeners> {
    const { listen, auth, kubernetes } = config;
    if (auth?.mode === 'token' && !auth.tls && !(isLocal(listen.http) && isLocal(listen.grpc))) {
      log.warn('auth.tls is not set, so tokens cross the network in the clear');
    }
    const certificate = auth?.tls && (await Certificate.load(auth.tls));
    const forApi = isWorker && !whyNoApi(config);
    return new Listeners(config, await Authenticator.open(auth, kubernetes.kubeconfig, { forApi }), certificate);
  }

  /** Returns the URL of the HTTP server, which starts last because it tells that the process is ready. */
  async open({ store, intake, installation, alertSettings, checkReady }: Services): Promise<string> {
    const { config, authenticator, certificate } = this;
    const addresses = config.listen;
    this.http = createHttpServer(store, checkReady, authenticator, certificate);
    const connections = new ConnectionLimit();
    connections.apply(this.http.server);
    if (intake) {
      routeEvents(this.http, intake, authenticator, {
        '/v1/events': receiveEvents(intake),
        '/v1/alertmanager': receiveAlerts(intake, alertSettings ?? (() => config.alertmanager)),
      });
      routeHeartbeats(this.http, store.agents, authenticator);
      const wanted = addresses.socket ? [addresses.grpc, addresses.socket] : [addresses.grpc];
      this.grpc = wanted.map((address) => new GrpcServer(address, intake, authenticator, certificate));
      for (const server of this.grpc) {
        connections.apply(server.listener);
        await server.listen();
      }
    }
    const absent = whyNoApi(config);
    if (absent || !installation) {
      routeNoApi(this.http, absent ?? 'this process only takes events; a worker serves the API');
    } else {
      routeApi(this.http, { installation, authenticator, config });
      await routeConsole(this.http);
    }
    return listen(this.http, addresses.http);
  }

  /** Keeps the credentials and gRPC's health status current. */
  async maintain({ checkReady }: Services, signal: AbortSignal): Promise<void> {
    const reportHealth = async (): Promise<void> => {
      const [{ status }] = await Promise.allSettled([checkReady()]);
      for (const server of this.grpc) server.setReady(status === 'fulfilled' && !signal.aborted);
    };
    await Promise.all([
      repeat('static tokens', REFRESH_MS, signal, () => this.authenticator.reload()),
      repeat('certificate', REFRESH_MS, signal, async () => this.certificate?.reload()),
      repeat('health', REFRESH_MS, signal, reportHealth),
    ]);
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.http?.close(), ...this.grpc.map((server) => server.close())]);
    this.authenticator.close();
  }
}

function whyNoApi(config: Pick<Config, 'listen' | 'api' | 'auth'>): string | undefined {
  return config.api.enabled ? whyUnsafe(config) : 'the API is switched off (api.enabled)';
}
