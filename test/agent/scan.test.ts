import fc from 'fast-check';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { readLinks } from '../../agent/gpu/smi-output.js';
import { eventOf, scan } from '../../agent/scan/scan.js';
import { MAX_FINDINGS } from '../../agent/scan/scanner.js';
import { AGENT_DEFAULTS } from '../../core/detection/settings.js';
import { parseEvents } from '../../ingest/parse/events.js';
import { brief, GPU, gpuXml, lazaret, linksText, recoveryLine, smiXml, xid } from './support.js';

const LINE = xid(79, 'GPU has fallen off the bus.');
const FOUND = `fatal 79 ${GPU} RESTART_BM`;
const DISK = 'EXT4-fs (sda1): Remounting filesystem read-only';

async function eventsIn(...pieces: (string | Buffer)[]) {
  const { findings } = await scan(
    pieces.map((piece) => Buffer.from(piece)),
    AGENT_DEFAULTS,
  );
  return findings.map((found) => eventOf(found, undefined));
}
const briefly = async (...pieces: (string | Buffer)[]) => (await eventsIn(...pieces)).map(brief);

describe('a saved line', () => {
  test.for<[string, string?, string?]>([
    ['%'],
    ['[  812.004211] %'],
    ['<4>[  812.004211][ T2210] %'],
    ['[  812.004211 <    0.000012>] %'],
    ['[  +0.000012] %'],
    ['[Mar 4 09:15] %'],
    ['[Di Mär  4 09:15:02 2025] %'],
    ['\x1b[32m[  812.004211] \x1b[0m\x1b[33m%\x1b[0m'],
    ['kern  :err   : [  812.004211] %'],
    ['2025-03-04T09:15:02,123456+01:00 %', 'unknown', '2025-03-04T08:15:02.123000000Z'],
    ['4,1207,812004211,-,caller=T2210;%'],
    ['Mar  4 09:15:02 GPU-7 kernel: [  812.004211] %', 'gpu-7'],
    ['Mar 04 09:15:02.123456 kernel: %'],
    ['Mar  4 09:15:02 gpu-7 kern.err kernel: %', 'gpu-7'],
    ['Mar  4 09:15:02 gpu-7 kernel: message repeated 3 times: [ [  812.004211] %]', 'gpu-7'],
    ['2025-03-04T09:15:02+0000 gpu-7 kernel: %', 'gpu-7', '2025-03-04T09:15:02.000000000Z'],
    ['Tue 2025-03-04 09:15:02 UTC gpu-7 kernel: %', 'gpu-7', '2025-03-04T09:15:02.000000000Z'],
    ['[  812.004211] gpu-7 kernel: %', 'gpu-7'],
    ['1741079702.123456 gpu-7 kernel: %', 'gpu-7'],
    ['<3>1 2025-03-04T09:15:02Z gpu-7 kernel - - - %', 'gpu-7', '2025-03-04T09:15:02.000000000Z'],
    [
      '{"_TRANSPORT":"kernel","_HOSTNAME":"gpu-7","__REALTIME_TIMESTAMP":"1741079702000000","MESSAGE":"%"}',
      'gpu-7',
      '2025-03-04T09:15:02.000000000Z',
    ],
    ['    MESSAGE=%'],
    ['         "msg": "%"'],
    ['gpu-7: [  812.004211] %', 'gpu-7'],
    ['/var/log/kern.log.1:88:Mar  4 09:15:02 gpu-7 kernel: %', 'gpu-7'],
    ['192.0.2.7: kern:     err: [2025-03-04T09:15:02.5Z]: %', 'unknown', '2025-03-04T09:15:02.500000000Z'],
  ])('is read in the form %j', async ([form, nodeName = 'unknown', stamp]) => {
    const events = await eventsIn([LINE, DISK].map((text) => form.replace('%', text)).join('\n'));
    expect(events.map(brief)).toEqual([FOUND, 'fatal filesystem_read_only sda1 RESTART_BM']);
    expect(events[0]).toMatchObject({ nodeName, message: LINE });
    expect(events[0]?.generatedTimestamp).toBe(stamp);
  });

  test.for([
    '12,1207,812004211,-;%',
    '<12>[  812.004211] %',
    'user  :warn  : [  812.004211] %',
    'Mar  4 09:15:02 gpu-7 monitor[411]: saw kernel: %',
    '2025-03-04T09:15:02.123456+00:00 gpu-7 root: %',
    '[  812.004211] gpu-7 monitor[411]: %',
    '{"_TRANSPORT":"syslog","MESSAGE":"%"}',
  ])('is ignored if user space wrote it, unless this is a drill: %s', async (form) => {
    const input = [Buffer.from(form.replace('%', LINE))];
    expect(await scan(input, AGENT_DEFAULTS)).toMatchObject({ findings: [], totals: { fromUserSpace: 1 } });
    expect((await scan(input, { ...AGENT_DEFAULTS, drills: true })).findings).toHaveLength(1);
  });

  test.for(['\n               ', '\nMar  4 09:15:02 gpu-7 kernel: ', '#012'])('may go on after %j', async (joint) => {
    const parts = [
      `NVRM: The NVIDIA GPU ${GPU}.0`,
      'NVRM: (PCI ID: 10de:2330) installed in this system has',
      'NVRM: fallen off the bus and is not responding to commands.',
    ];
    const events = await eventsIn(`Mar  4 09:15:02 gpu-7 kernel: ${parts.join(joint)}`);
    expect(events.map((event) => `${event.nodeName} ${brief(event)}`)).toEqual([
      `gpu-7 fatal GPU_FALLEN_OFF_BUS ${GPU} RESTART_BM`,
    ]);
  });
});

test('repeats are counted, hosts are kept apart, and the driver outranks the table within one boot', async () => {
  const on = (host: string, text: string) => `Mar  4 09:15:02 ${host} kernel: ${text}\n`;
  const lines = [xid(120), 'Linux version 6.8.0', xid(119), xid(119), recoveryLine('0x2 (Node Reboot Required)')];
  const events = await eventsIn(...lines.map((text) => on('a', text)), on('b', xid(119)));
  expect(events.map((event) => `${event.nodeName} ${brief(event)} ${event.metadata?.count}`)).toEqual([
    `a fatal 120 ${GPU} COMPONENT_RESET 1`,
    `a fatal 119 ${GPU} RESTART_BM 2`,
    `a fatal 154 ${GPU} RESTART_BM 1`,
    `b fatal 119 ${GPU} COMPONENT_RESET 1`,
  ]);
});

test('more different findings than it keeps crowd out no fatal one', async () => {
  const noise = Array.from({ length: MAX_FINDINGS + 5 }, (_, index) => `${xid(1000 + index)}\n`);
  const { findings, totals } = await scan([Buffer.from(noise.join('') + LINE)], AGENT_DEFAULTS);
  expect([findings.length, totals.leftOut, findings.at(-1)?.finding.key]).toEqual([MAX_FINDINGS + 1, 5, 'xid-79']);
});

describe("nvidia-smi's output", () => {
  const PENDING = `fatal remap_pending ${GPU} COMPONENT_RESET`;

  test('is read as XML, on one line too, beside a log', async () => {
    const xml = smiXml(gpuXml('0000:1a:00'), gpuXml(GPU, { remapped_row_pending: 'Yes' }));
    expect(await briefly(xml, LINE)).toEqual([PENDING, FOUND]);
    expect(
      await briefly(
        smiXml(...Array(30).fill(gpuXml('0000:1a:00')), gpuXml(GPU, { remapped_row_pending: 'Yes' })).replaceAll(
          '\n',
          '',
        ),
      ),
    ).toEqual([PENDING]);
  });

  test('is read with the names of old drivers and GPUs', async () => {
    const old = `<gpu id="0000${GPU}.0">
      <gpu_reset_status><reset_required>No</reset_required><drain_and_reset_recommended>Yes</drain_and_reset_recommended></gpu_reset_status>
      <clocks_throttle_reasons><clocks_throttle_reason_hw_slowdown>Active</clocks_throttle_reason_hw_slowdown></clocks_throttle_reasons>
      <ecc_errors><volatile><single_bit><total>8</total></single_bit><double_bit><total>1</total></double_bit></volatile></ecc_errors>
      <retired_pages><pending_retirement>Yes</pending_retirement></retired_pages><remapped_rows>N/A</remapped_rows></gpu>`;
    const fatal = ['recovery_action', 'ecc_uncorrectable', 'remap_pending'].map(
      (code) => `fatal ${code} ${GPU} COMPONENT_RESET`,
    );
    expect(await briefly(smiXml(old))).toEqual([...fatal, `mild hw_slowdown ${GPU}`]);
  });

  test('is read as text and as CSV', async () => {
    const text = `Attached GPUs : 1\nGPU 0000${GPU}.0\n    ECC Mode\n        Pending    : Enabled\n    Remapped Rows\n        Pending    : Yes\n`;
    expect(await briefly(text)).toEqual([PENDING]);
    expect(await briefly(`pci.bus_id, remapped_rows.pending, remapped_rows.failure\n0000${GPU}.0, Yes, [N/A]`)).toEqual(
      [PENDING],
    );
  });

  test.for([
    'GPU0000:3B:00.0: Unknown Error',
    'GPU3: 0000:3B:00.0: Unknown Error',
    'GPU 0000:3B:00.0: GPU is lost.  Reboot the system',
  ])('names a GPU that it cannot reach: %s', async (rest) => {
    expect(await briefly(`Unable to determine the device handle for ${rest}`)).toEqual([
      `fatal gpu_missing ${GPU} RESTART_BM`,
    ]);
  });
});

describe('under fuzzing', () => {
  const SEEDED = { seed: 79, numRuns: 200 };
  const samples = [
    `Mar  4 09:15:02 gpu-7 kernel: [  812.004211] ${xid(13, 'pid=1, name=ä, Graphics SM Warp Exception on (GPC 1, TPC 2, SM 0): x')}`,
    `2025-03-04T09:15:02,123456+01:00 ${xid(149, 'NETIR_LINK_EVT Fatal XC0 i0 Link 01 (0x021425c6 0x0)')}`,
    `4,7,100,-;${recoveryLine('0x1 (GPU Reset Required)')}`,
    `{"_HOSTNAME":"a","__REALTIME_TIMESTAMP":"1741079702000000","MESSAGE":"${xid(74, 'error detected on link 1(0x1, 0x2)')}"}`,
    'nvidia-nvswitch0: SXid (PCI:0000:c4:00.0): 20034, Fatal, Link 09 LTSSM Fault Up',
    DISK,
    smiXml(gpuXml(GPU, { remapped_row_failure: 'Yes' })),
    linksText(GPU, 2, 1),
  ];
  const whole = samples.join('\n');
  const junk = fc.oneof(
    fc.string({ unit: 'binary', maxLength: 6 }),
    fc.constantFrom('9'.repeat(30), '<', '>', '\n', '"', '[', ','),
  );
  const mangled = fc
    .tuple(fc.constantFrom(...samples), fc.array(fc.tuple(fc.nat(), fc.nat(8), junk), { maxLength: 4 }))
    .map(([sample, edits]) =>
      edits.reduce(
        (text, [at, cut, put]) => text.slice(0, at % text.length) + put + text.slice((at % text.length) + cut),
        sample,
      ),
    );

  test('whatever it reads gives events that ingest takes', () =>
    fc.assert(
      fc.asyncProperty(fc.array(mangled, { maxLength: 8 }), async (lines) => {
        const text = [LINE, ...lines].join('\n');
        const events = await eventsIn(text);
        expect(events[0]?.errorCode).toEqual(['79']);
        expect(parseEvents(Buffer.from(JSON.stringify(events)))).toHaveLength(events.length);
        for (const { active, inactive } of readLinks(text).values()) expect(active + inactive).toBeLessThanOrEqual(24);
      }),
      SEEDED,
    ));

  test('the result is the same however the file is saved, and wherever it is cut into pieces', async () => {
    const expected = await eventsIn(whole);
    expect(expected).toHaveLength(7);
    const saved = [
      Buffer.from(`\ufeff${whole.replaceAll('\n', '\r\n')}`),
      Buffer.from(`\ufeff${whole}`, 'utf16le'),
      Buffer.from(`\0\0\0${whole.replaceAll(' ', '\xa0')}`),
    ];
    await fc.assert(
      fc.asyncProperty(fc.constantFrom(...saved), fc.integer({ min: 3, max: 300 }), async (bytes, size) => {
        const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
          bytes.subarray(index * size, (index + 1) * size),
        );
        expect(await eventsIn(...pieces)).toEqual(expected);
      }),
      { ...SEEDED, numRuns: 40 },
    );
  });

  test('no name of a process makes a harmless Xid fatal', () =>
    fc.assert(
      fc.asyncProperty(fc.constantFrom(13, 31, 43, 45, 94), fc.string({ maxLength: 15 }), async (code, name) => {
        expect(await briefly(xid(code, `pid=1, name=${name}, Ch 00000008`))).toEqual([`mild ${code} ${GPU}`]);
      }),
      SEEDED,
    ));

  test.for(['[1', '[1] ', ' ', 'a:', '<a>', 'NVRM: ', 'kern  :err : ', 'mlx5_core 0000:41:00.1: ACCESS_REG '])(
    'a megabyte of %j with no line break is got through',
    async (unit) => {
      expect(await briefly(`${unit.repeat(2000)}NVRM`.repeat(500 / unit.length), `\n${LINE}`)).toEqual([FOUND]);
    },
  );
});

describe.concurrent('lazaret scan', () => {
  test('says what a finding means, whose fault it likely is and what to do, and keeps a terminal safe', async () => {
    const { status, stdout } = await lazaret(['scan', '-'], `${xid(31, 'pid=1, name=\x1b[2J, MMU Fault')}\n${LINE}\n`);
    expect(status).toBe(0);
    expect(stdout).toMatch(
      /Xid 31: .*not fatal.*Cause +the application.*Xid 79: the GPU fell off the bus.*To do +Drain the node and reboot/s,
    );
    expect(stdout).toContain('Read 2 lines: 2 findings, 1 fatal.');
    expect(stdout).not.toContain('\x1b');
  });

  test.for<[string[], string | Buffer, string]>([
    [['/no/such/file'], '', 'cannot read /no/such/file'],
    [['-'], gzipSync(LINE), 'pipe it through zcat'],
    [['-'], smiXml(gpuXml()).slice(0, 500), 'is cut off'],
  ])('does not call what it could not read healthy: %j', async ([args, input, cause]) => {
    expect(await lazaret(['scan', ...args], input)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(cause),
    });
  });
});
