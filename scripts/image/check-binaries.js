// Usage: check-binaries.js ROOT
// Fails if ROOT has a program or library for another platform than this one, as a new dependency may bring.
import { Buffer } from 'node:buffer';
import { closeSync, openSync, readdirSync, readSync } from 'node:fs';
import { join } from 'node:path';

/** Mach-O in its four forms, and Windows. */
const OTHER_SYSTEMS = /^(feedfac[ef]|c[ef]faedfe|cafebabe|4d5a(90|78)00)/;
const ELF = '7f454c46';
const ELF_MACHINE = 18;

function headOf(file) {
  const [head, descriptor] = [Buffer.alloc(ELF_MACHINE + 2), openSync(file)];
  readSync(descriptor, head);
  closeSync(descriptor);
  return head;
}

const ours = headOf(process.execPath).readUInt16LE(ELF_MACHINE);

function isForeign(file) {
  const head = headOf(file);
  if (!head.toString('hex').startsWith(ELF)) return OTHER_SYSTEMS.test(head.toString('hex'));
  return head.readUInt16LE(ELF_MACHINE) !== ours || /musl|android/.test(file);
}

/** It follows no link, since those of the image would lead out of it. */
function filesIn(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? filesIn(path) : entry.isFile() ? [path] : [];
  });
}

process.chdir(process.argv[2]);
const foreign = filesIn('.').filter(isForeign);
if (foreign.length > 0) {
  console.error(`These are for other platforms; remove them in scripts/image/assemble:\n${foreign.join('\n')}`);
  process.exitCode = 1;
}
