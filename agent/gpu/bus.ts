import { join } from 'node:path';
import { gpuAddress } from '../finding.js';
import { namesIn, targetOf, valueIn } from '../sysfs.js';

/**
 * `elsewhere` is a GPU that another driver has, as when it is passed to a virtual machine. `unbound` is a display
 * card with no driver: it may be there for the console, or be waiting for ours.
 */
export type BusGpus = Map<string, 'ours' | 'elsewhere' | 'unbound'>;

const NVIDIA = '0x10de';
const [VGA, ACCELERATOR] = ['0x0300', '0x0302'];

export class Bus {
  /** A machine has hundreds of devices, so those that are no GPUs are read once. */
  private readonly others = new Set<string>();

  constructor(private readonly sysfs: string) {}

  /** Undefined if sysfs shows no PCI bus. */
  async gpus(): Promise<BusGpus | undefined> {
    const folder = join(this.sysfs, 'bus/pci/devices');
    const devices = await namesIn(folder);
    const gpus: BusGpus = new Map();
    for (const device of devices.filter((name) => !this.others.has(name))) {
      const vendor = await valueIn(folder, device, 'vendor');
      const kind = vendor === NVIDIA ? (await valueIn(folder, device, 'class'))?.slice(0, 6) : vendor;
      if (kind !== VGA && kind !== ACCELERATOR) {
        if (kind) this.others.add(device);
        continue;
      }
      if (await targetOf(folder, device, 'physfn')) continue;
      const driver = await targetOf(folder, device, 'driver');
      if (driver && driver !== 'nvidia') gpus.set(gpuAddress(device), 'elsewhere');
      else gpus.set(gpuAddress(device), driver || kind === ACCELERATOR ? 'ours' : 'unbound');
    }
    return devices.length > 0 ? gpus : undefined;
  }
}
