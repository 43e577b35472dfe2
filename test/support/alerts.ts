const NO_TIME = '0001-01-01T00:00:00Z';

/** As Alertmanager writes it. With `endsAt` it has resolved. */
export function alertOf(labels: Record<string, string>, startsAt: number, endsAt?: number) {
  return {
    status: endsAt === undefined ? 'firing' : 'resolved',
    labels: { alertname: 'DiskFailing', node: 'n1', ...labels },
    annotations: { summary: 'The disk is failing.' },
    startsAt: new Date(startsAt).toISOString(),
    endsAt: endsAt === undefined ? NO_TIME : new Date(endsAt).toISOString(),
    generatorURL: 'http://prometheus.example/graph',
  };
}

export function notificationOf(alerts: unknown[], fields: object = {}) {
  return JSON.stringify({ receiver: 'alerts', status: 'firing', alerts, version: '4', truncatedAlerts: 0, ...fields });
}
